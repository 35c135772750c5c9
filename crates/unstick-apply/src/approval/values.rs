//! Compares the values of two planned changes, attribute by attribute.

use std::collections::BTreeSet;

use serde_json::Value;
use unstick_plugin::values::is_blank;

use super::plan::Change;

/// What the new change is to the approved one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ChangeRelation {
    /// Both create.
    Create,
    /// Both update, and the approved one was never sent.
    Update,
    /// Both update, and the approved one failed. State may have the new values though the
    /// resource does not, so nothing that it changed may be missing now.
    FailedUpdate,
    /// The new one completes an object that the approved one made or changed in part.
    Completion,
    /// The same, for an object that is being imported. A setting that the approved change did
    /// not ask for shows that it is somebody else's.
    Import,
}

#[derive(Clone, Copy)]
enum Key<'a> {
    Name(&'a str),
    Index(usize),
}

fn child<'a>(value: &'a Value, key: Key) -> &'a Value {
    match key {
        Key::Name(name) => value.get(name),
        Key::Index(index) => value.get(index),
    }
    .unwrap_or(&Value::Null)
}

/// Whether a tree of flags, such as `after_unknown`, has one set.
fn any_set(flags: &Value) -> bool {
    match flags {
        Value::Array(items) => items.iter().any(any_set),
        Value::Object(fields) => fields.values().any(any_set),
        flag => *flag == true,
    }
}

/// One place in a change.
#[derive(Clone, Copy)]
struct ValueChange<'a> {
    before: &'a Value,
    after: &'a Value,
    unknown: &'a Value,
    sensitive: [&'a Value; 2],
}

impl<'a> ValueChange<'a> {
    fn root(change: &'a Change) -> Self {
        Self {
            before: &change.before,
            after: &change.after,
            unknown: &change.after_unknown,
            sensitive: [&change.before_sensitive, &change.after_sensitive],
        }
    }

    fn at(self, key: Key) -> Self {
        Self {
            before: child(self.before, key),
            after: child(self.after, key),
            unknown: child(self.unknown, key),
            sensitive: self.sensitive.map(|flags| child(flags, key)),
        }
    }

    fn is_unchanged(self) -> bool {
        self.before == self.after && !any_set(self.unknown)
    }

    fn is_sensitive(self) -> bool {
        self.sensitive.iter().any(|flag| **flag == true)
    }

    fn names(self) -> impl Iterator<Item = &'a str> {
        let objects = [self.before, self.after, self.unknown]
            .into_iter()
            .filter_map(Value::as_object);
        objects.flat_map(|fields| fields.keys().map(String::as_str))
    }
}

/// The paths at which `new` goes beyond `approved`. No path leads into a sensitive value.
pub(super) fn differences(
    approved: &Change,
    new: &Change,
    relation: ChangeRelation,
) -> Vec<String> {
    let paths = compare(
        ValueChange::root(approved),
        ValueChange::root(new),
        relation,
    );
    paths
        .iter()
        .map(|path| path.trim_start_matches('.').to_owned())
        .collect()
}

fn compare(approved: ValueChange, new: ValueChange, relation: ChangeRelation) -> Vec<String> {
    let here = || vec![String::new()];
    let needs_no_look = match relation {
        ChangeRelation::Create => false,
        ChangeRelation::Update | ChangeRelation::FailedUpdate => {
            new.is_unchanged() && approved.is_unchanged()
        }
        ChangeRelation::Completion | ChangeRelation::Import => {
            new.is_unchanged()
                || (is_blank(approved.after)
                    && is_blank(new.after)
                    && !any_set(new.unknown)
                    && is_blank(new.before))
        }
    };
    if needs_no_look || *approved.unknown == true {
        return Vec::new();
    }
    let removes = is_blank(new.after) && !new.after.is_boolean() && !is_blank(new.before);
    if *new.unknown == true || (relation == ChangeRelation::Import && removes) {
        return here();
    }
    let updates = matches!(
        relation,
        ChangeRelation::Update | ChangeRelation::FailedUpdate
    );
    let already_there = relation == ChangeRelation::Update && new.is_unchanged();
    let old_values_matter = updates && !already_there;
    let below = match (approved.after, new.after) {
        (Value::Object(_), Value::Object(_)) => fields(approved, new, relation),
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            let length = |place: ValueChange| place.before.as_array().map_or(0, Vec::len);
            if old_values_matter && length(approved) != length(new) {
                return here();
            }
            items(approved, new, ours.len(), relation)
        }
        (ours, theirs) if ours != theirs => here(),
        _ if old_values_matter && approved.before != new.before => here(),
        _ => Vec::new(),
    };
    let hidden = approved.is_sensitive() || new.is_sensitive();
    if hidden && !below.is_empty() {
        here()
    } else {
        below
    }
}

fn fields(approved: ValueChange, new: ValueChange, relation: ChangeRelation) -> Vec<String> {
    let names: BTreeSet<_> = approved.names().chain(new.names()).collect();
    let in_field = |name| {
        let paths = compare(
            approved.at(Key::Name(name)),
            new.at(Key::Name(name)),
            relation,
        );
        paths.into_iter().map(move |path| format!(".{name}{path}"))
    };
    names.into_iter().flat_map(in_field).collect()
}

fn items(
    approved: ValueChange,
    new: ValueChange,
    length: usize,
    relation: ChangeRelation,
) -> Vec<String> {
    let pair = |ours, theirs| {
        compare(
            approved.at(Key::Index(ours)),
            new.at(Key::Index(theirs)),
            relation,
        )
    };
    let removed = new.before.as_array().map_or(0, Vec::len);
    let in_item = |index| {
        pair(index, index)
            .into_iter()
            .map(move |path| format!("[{index}]{path}"))
    };
    let paths: Vec<_> = (0..length.max(removed)).flat_map(in_item).collect();
    if paths.is_empty() || !any_set(approved.unknown) || removed > length {
        return paths;
    }
    // A set is sorted by value, so its order moves when unknowns become known.
    let mut ours: Vec<_> = (0..length).collect();
    ours.sort_by_key(|&index| any_set(approved.at(Key::Index(index)).unknown));
    let mut theirs: Vec<_> = (0..length).collect();
    let all_paired = ours.into_iter().all(|index| {
        let partner = theirs
            .iter()
            .position(|&other| pair(index, other).is_empty());
        partner.map(|position| theirs.remove(position)).is_some()
    });
    if all_paired { Vec::new() } else { paths }
}

/// Whether `values`, in which null stands for unknown, could be those of `change`.
pub(super) fn could_be(change: &Change, values: &Value) -> bool {
    // Nested sets may be in any order, and the top level is enough to tell resources apart.
    let fields = change.after.as_object().into_iter().flatten();
    let mut scalars = fields.filter(|(_, it)| it.is_string() || it.is_boolean());
    let metadata = |it: &Value| {
        it.pointer("/metadata/0/name")
            .filter(|it| it.is_string())
            .cloned()
    };
    scalars.all(|(name, value)| values.get(name) == Some(value))
        && metadata(&change.after).is_none_or(|name| metadata(values) == Some(name))
}
