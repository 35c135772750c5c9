//! Turns a provisioner's references into entries of the companion's `input`.

use std::ops::Range;

use super::secrets::{self, Use};
use super::{BlockToFix, Edit, is_legal, splice};
use unstick_hcl::{self as hcl, Accessor, AccessorKind, Expression, ExpressionKind};

/// How many locals deep a file read is followed, and how many values a companion may hold.
const MAX_INLINING: usize = 3;
const MAX_INPUTS: usize = 1000;
/// Each inlined local may be nested as deeply as the parser allows, which a stack would not hold.
const MAX_NESTING: usize = 64;

/// The values that the companion records.
pub struct CompanionInputs<'a> {
    subject: BlockToFix<'a>,
    /// How a provisioner names the object that holds them.
    object: &'static str,
    /// Each key with its expression.
    pub values: Vec<(String, String)>,
    inlined: usize,
}

impl<'a> CompanionInputs<'a> {
    pub fn new(subject: BlockToFix<'a>, object: &'static str) -> Self {
        Self {
            subject,
            object,
            values: Vec::new(),
            inlined: 0,
        }
    }

    /// The value `text` of the argument `name`, as the companion must write it.
    pub fn rewrite(&mut self, name: &str, text: &str) -> Result<String, String> {
        let scope = Scope {
            purpose: Use::under(name),
            guarded: false,
            depth: 0,
            nesting: 0,
        };
        self.rewrite_in(scope, text)
    }

    fn rewrite_in(&mut self, scope: Scope, text: &str) -> Result<String, String> {
        let expression = hcl::parse_expression(text);
        let expression = expression.map_err(|_| "an expression cannot be moved")?;
        let mut walk = HoistWalk {
            inputs: self,
            text,
            bound: Vec::new(),
            edits: Vec::new(),
        };
        walk.visit(&expression, scope)?;
        Ok(splice(text, 0..text.len(), walk.edits))
    }

    /// Records `expression` under a key made from `words`, and returns the reference to it.
    fn record(&mut self, words: &[&str], expression: String) -> Result<String, String> {
        if let Some((key, _)) = self.values.iter().find(|(_, known)| *known == expression) {
            return Ok(format!("{}.{key}", self.object));
        }
        if self.values.len() == MAX_INPUTS {
            return Err(format!("it needs more than {MAX_INPUTS} values"));
        }
        let stem = match words {
            ["each", "value", rest @ ..] if !rest.is_empty() => rest,
            ["data", _, rest @ ..] | [_, rest @ ..] => rest,
            [] => words,
        };
        let stem = stem.join("_");
        let is_free = |key: &String| {
            !matches!(key.as_str(), "" | "for" | "null" | "true" | "false")
                && self.values.iter().all(|(known, _)| known != key)
        };
        let numbered = (2..).map(|n| format!("{stem}_{n}"));
        let key = [stem.clone()].into_iter().chain(numbered).find(is_free);
        let key = key.unwrap_or_default();
        self.values.push((key.clone(), expression));
        Ok(format!("{}.{key}", self.object))
    }
}

#[derive(Clone, Copy)]
struct Scope {
    purpose: Use,
    /// Whether a condition may keep this part from being evaluated.
    guarded: bool,
    depth: usize,
    nesting: usize,
}

impl Scope {
    fn used_as(self, purpose: Use) -> Self {
        Self { purpose, ..self }
    }
}

struct HoistWalk<'w, 'a> {
    inputs: &'w mut CompanionInputs<'a>,
    text: &'w str,
    /// The names that enclosing `for` expressions bind.
    bound: Vec<String>,
    edits: Vec<Edit>,
}

impl<'w> HoistWalk<'w, '_> {
    fn visit(&mut self, node: &Expression, mut scope: Scope) -> Result<(), String> {
        scope.nesting += 1;
        if scope.nesting > MAX_NESTING {
            return Err(format!("an expression has more than {MAX_NESTING} levels"));
        }
        match &node.kind {
            ExpressionKind::Reference(_, steps) if self.must_move(&node.words()) => {
                self.reference(node, steps, scope)
            }
            ExpressionKind::Call(name, _) if name == "try" || name == "can" => {
                self.catching(node, scope)
            }
            ExpressionKind::Call(name, arguments) => {
                arguments
                    .iter()
                    .enumerate()
                    .try_for_each(|(position, argument)| {
                        self.visit(
                            argument,
                            scope.used_as(scope.purpose.as_argument(name, position)),
                        )
                    })
            }
            ExpressionKind::Object(members) => members.iter().try_for_each(|(key, value)| {
                self.visit(key, scope)?;
                let purpose = key.text().map(Use::under).filter(|p| *p == Use::Secret);
                self.visit(value, scope.used_as(purpose.unwrap_or(scope.purpose)))
            }),
            ExpressionKind::Template(parts) => {
                let (mut lead, mut so_far) = ("", String::new());
                parts.iter().enumerate().try_for_each(|(index, part)| {
                    let next = parts.get(index + 1).and_then(Expression::text);
                    let is_login = secrets::completes_login(&so_far, next.unwrap_or_default());
                    lead = part.text().unwrap_or(lead);
                    so_far += part.text().unwrap_or("_");
                    self.visit(part, scope.used_as(scope.purpose.after(lead, is_login)))
                })
            }
            ExpressionKind::Guarded { head, names, rest } => {
                self.visit(head, scope)?;
                self.bound.extend_from_slice(names);
                let scope = Scope {
                    guarded: true,
                    ..scope
                };
                rest.iter().try_for_each(|part| self.visit(part, scope))?;
                self.bound.truncate(self.bound.len() - names.len());
                Ok(())
            }
            _ => node
                .children()
                .into_iter()
                .try_for_each(|child| self.visit(child, scope)),
        }
    }

    fn slice(&self, range: Range<usize>) -> &'w str {
        self.text.get(range).unwrap_or_default()
    }

    fn must_move(&self, words: &[&str]) -> bool {
        let is_free = |root: &&str| !self.bound.iter().any(|name| name == root);
        words
            .first()
            .is_some_and(|root| is_free(root) && (*root == "self" || !is_legal(words)))
    }

    /// Whether `node` means the same in `input` as it does here.
    fn can_move(&self, node: &Expression) -> bool {
        let references = node.references(0);
        let mut roots = references.iter().filter_map(|r| r.parts.first());
        !roots.any(|root| self.bound.contains(root))
            && !secrets::reads_file(self.slice(node.span.clone()))
    }

    /// Moves a reference, up to the first index that has to stay.
    fn reference(
        &mut self,
        node: &Expression,
        steps: &[Accessor],
        scope: Scope,
    ) -> Result<(), String> {
        let words = node.words();
        if steps.len() < words.len()
            && let Some(inlined) = self.inline(&words, scope)
        {
            self.edits.push((node.span.clone(), inlined?));
            return Ok(());
        }
        let stays = |step: &Accessor| step.index().is_some_and(|index| !self.can_move(index));
        let (moved, kept) = steps.split_at(steps.iter().position(stays).unwrap_or(steps.len()));
        if !kept.is_empty()
            && moved
                .iter()
                .any(|step| matches!(step.kind, AccessorKind::Splat))
        {
            return Err(format!("`{}` is indexed inside a splat", words.join(".")));
        }
        for index in kept.iter().filter_map(Accessor::index) {
            self.visit(index, scope)?;
        }
        let end = kept.first().map_or(node.span.end, |step| step.start);
        let named = words.get(..=moved.iter().filter_map(Accessor::name).count());
        let scope = Scope {
            guarded: scope.guarded && moved.len() > 1,
            ..scope
        };
        self.record(node, end, named.unwrap_or(&words), scope)
    }

    /// `try` and `can` catch the errors of their arguments, so they move along with them.
    fn catching(&mut self, node: &Expression, scope: Scope) -> Result<(), String> {
        let references = node.references(0);
        let Some(first) = references.iter().find(|r| self.must_move(&r.words())) else {
            return Ok(());
        };
        if !self.can_move(node) {
            return Err("a `try` or `can` holds a file read or a loop's variable".to_owned());
        }
        secrets::check_text(self.slice(node.span.clone()))?;
        self.record(node, node.span.end, &first.words(), scope)
    }

    /// Records `node` as far as `end`. If it is a reference, `named` is what is left of its words.
    fn record(
        &mut self,
        node: &Expression,
        end: usize,
        named: &[&str],
        scope: Scope,
    ) -> Result<(), String> {
        let (subject, range) = (self.inputs.subject, node.span.start..end);
        let mut selves = Vec::new();
        for reference in node.references(0).iter().filter(|r| r.place.start < end) {
            let start = reference.place.start;
            let words = if start == range.start {
                named.to_vec()
            } else {
                reference.words()
            };
            let written = self.slice(start..reference.place.end.min(end));
            secrets::check(subject, &words, written, scope.purpose)?;
            if words.first() == Some(&"self") {
                selves.push((start..start + "self".len(), subject.instance()));
            }
        }
        let mut expression = splice(self.text, range.clone(), selves);
        // `input` is evaluated whatever the condition, so an absent element must not fail it.
        if scope.guarded {
            expression = format!("try({expression}, null)");
        } else if expression.contains('\n') && matches!(node.kind, ExpressionKind::Reference(..)) {
            // Brackets made its line break mere space, which it is not in `input`.
            expression = format!("({expression})");
        }
        let replacement = self.inputs.record(named, expression)?;
        self.edits.push((range, replacement));
        Ok(())
    }

    /// Writes out a local or data source that reads a file, so that only the path is recorded.
    fn inline(&mut self, words: &[&str], scope: Scope) -> Option<Result<String, String>> {
        let BlockToFix {
            configuration,
            module,
            ..
        } = self.inputs.subject;
        let (definition, function) = match words {
            ["local", name] => (module.local(name)?, ""),
            [
                "data",
                kind @ ("local_file" | "local_sensitive_file"),
                name,
                "content",
            ] => (
                module.argument(&format!("data.{kind}.{name}"), "filename")?,
                "file",
            ),
            _ => return None,
        };
        let bare = configuration.text(definition.value);
        let is_call = matches!(
            hcl::parse_expression(bare).ok()?.kind,
            ExpressionKind::Call(..)
        );
        let text = if function.is_empty() && is_call {
            bare.to_owned()
        } else {
            format!("{function}({bare})")
        };
        let is_json = configuration.file(definition.value)?.is_json();
        let has_room = scope.depth < MAX_INLINING && self.inputs.inlined < MAX_INPUTS;
        if is_json || !has_room || !secrets::reads_file(&text) {
            return None;
        }
        self.inputs.inlined += 1;
        let scope = Scope {
            depth: scope.depth + 1,
            ..scope
        };
        Some(self.inputs.rewrite_in(scope, &text))
    }
}
