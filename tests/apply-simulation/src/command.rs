//! One command of the user's, given to the plain engine or to the real `Sequence`.

use serde_json::{Value, from_value};
use unstick_apply::engine::{Arguments, PlanSlot, Run, RunKind, Show, Sources};
use unstick_apply::provider::{Recovered, Scheduler};
use unstick_apply::sequence::{
    Directory, Invocation, Notice, RunEvent, RunOutput, RunStep, Sequence,
};
use unstick_core::Op;

use crate::engine::Engine;
use crate::middleware::Middleware;
use crate::plan::{Inputs, Plan};
use crate::scenario::{Attach, Input};
use crate::world::World;
use crate::{Setup, clock};

const VERSION: &str = "1.9.0";

/// Runs the command with unstick, or with no `setup` on the plain engine. Says whether it exits 0.
pub async fn run(world: &World<'_>, setup: Option<&Setup>) -> bool {
    let mut saved = None;
    if world.scenario.saves_plan || setup.is_none() {
        let (mut engine, inputs) = Engine::start(world, None);
        let Some(plan) = engine.plan(inputs, Vec::new()).await else {
            return false;
        };
        world.approve(&plan);
        if setup.is_none() {
            let mut engine = if world.scenario.saves_plan {
                Engine::start(world, None).0
            } else {
                engine
            };
            engine.apply(&plan).await;
            world
                .shown
                .replace(engine.errors.iter().map(|it| it.text.as_str()).collect());
            return engine.errors.is_empty();
        }
        saved = Some(plan);
    }
    let Some(setup) = setup else { return false };
    let parallelism = format!("-parallelism={}", world.scenario.parallelism);
    let words = match &saved {
        Some(_) => ["apply", &parallelism, "saved.tfplan"],
        None if world.scenario.destroys => ["destroy", &parallelism, "-var-file=a.tfvars"],
        None => ["apply", &parallelism, "-var-file=a.tfvars"],
    };
    let arguments = Arguments::parse(&words.map(str::to_owned), |_| None);
    let mut sources = Sources::default();
    sources.add("", true);
    let is_piped = world.scenario.input == Input::ReadOnce && world.command.get() == 0;
    let mut invocation = Invocation {
        rules: &setup.rules,
        config: &setup.config,
        arguments: &arguments,
        sources,
        environment: Default::default(),
        is_tofu: false,
        has_local_backend: world.scenario.has_local_backend,
        place: Default::default(),
        plan_version: saved.as_ref().map(|_| VERSION.to_owned()),
        directory: inspect(world),
        single_use_input: is_piped.then(|| "a.auto.tfvars".to_owned()),
        notes: world.notes.borrow().clone(),
        notes_path: String::new(),
        seed: world.scenario.seed as u32,
    };
    (setup.hooks.invocation)(&mut invocation);
    let is_attached = world.scenario.attach == Attach::Always;
    let scheduler = if is_attached {
        invocation.scheduler()
    } else {
        Scheduler::default()
    };
    let middleware = &Middleware::new(world, setup, scheduler);
    let session = Session {
        world,
        setup,
        middleware,
        is_attached,
        plans: [saved, None],
        errors: String::new(),
    };
    session.drive(invocation).await
}

/// The directory's digest. That of a pipe never changes.
fn inspect(world: &World) -> Directory {
    let Inputs { variable, revision } = world.inputs();
    Directory {
        inputs: vec![revision * u8::from(!world.scenario.saves_plan)],
        variables: vec![variable.max(0) as u8],
        ..Directory::default()
    }
}

struct Session<'a> {
    world: &'a World<'a>,
    setup: &'a Setup,
    middleware: &'a Middleware<'a>,
    is_attached: bool,
    /// The approved plan and the next one.
    plans: [Option<Plan>; 2],
    /// What the last run printed.
    errors: String,
}

impl Session<'_> {
    async fn drive(mut self, invocation: Invocation<'_>) -> bool {
        let world = self.world;
        let (mut sequence, mut step) = Sequence::start(invocation, world.clock.now());
        loop {
            for notice in sequence.take_notices() {
                match notice {
                    Notice::Say(text) | Notice::Quote(text) => world.trace(|| text),
                    Notice::Show(held) => world
                        .shown
                        .borrow_mut()
                        .push_str(&String::from_utf8_lossy(&held.stderr)),
                    Notice::SaveNotes(notes) if (self.setup.hooks.saves_notes)(&self.errors) => {
                        world.trace(|| format!("{notes:?}"));
                        world.notes.replace(notes);
                    }
                    Notice::SaveNotes(_) => {}
                }
            }
            if let RunStep::Exit(code) = step {
                let summary = sequence.into_summary();
                for entry in &summary.entries {
                    world.trace(|| {
                        format!(
                            "{} ({}): {:?}, {}",
                            entry.title, entry.kind, entry.status, entry.outcome
                        )
                    });
                }
                world.trace(|| format!("departures: {:?}", summary.departures));
                return code == 0;
            }
            let event = self.carry_out(step).await;
            let event = event.unwrap_or_else(|| RunEvent::Failed("it cannot be read".to_owned()));
            step = sequence.advance(world.clock.now(), None, event);
            world.count_step().await;
        }
    }

    async fn carry_out(&mut self, step: RunStep) -> Option<RunEvent> {
        let (world, scenario, middleware) = (self.world, self.world.scenario, self.middleware);
        Some(match step {
            RunStep::Run(run) => RunEvent::Ran(Box::new(self.run_engine(run).await?)),
            RunStep::Confirm => RunEvent::Confirmed(true),
            RunStep::Inspect => RunEvent::Inspected(inspect(world)),
            RunStep::ReadPlan(slot) => {
                let plan = self.plans[slot as usize].as_ref()?;
                RunEvent::PlanRead(Box::new((
                    from_value(plan.json(scenario)).ok()?,
                    plan.basis(scenario),
                )))
            }
            RunStep::ReadState => {
                RunEvent::StateRead(from_value(world.state.borrow().json(scenario)).ok()?)
            }
            RunStep::Recover(incidents) => {
                let recoveries = incidents.iter().map(|it| middleware.recover(it));
                RunEvent::Recovered(clock::all(usize::MAX, recoveries).await)
            }
            RunStep::Verify(notes) if self.is_attached => RunEvent::Verified(
                clock::all(1, notes.iter().map(|it| middleware.verify(it))).await,
            ),
            RunStep::Verify(notes) => {
                let answer = Recovered::Unverified("no provider is attached".to_owned());
                RunEvent::Verified(vec![Some(answer); notes.len()])
            }
            RunStep::Drain(_, variables, _) => {
                world
                    .drain(variables.get("UNSTICK_OP")?.parse::<Op>().ok()?)
                    .await;
                RunEvent::Done
            }
            RunStep::Sleep(_, pause) => {
                world.pause(&pause).await;
                RunEvent::Done
            }
            RunStep::Exit(_) => RunEvent::Done,
        })
    }

    async fn run_engine(&mut self, run: Run) -> Option<RunOutput> {
        let (world, scenario, middleware) = (self.world, self.world.scenario, self.middleware);
        self.is_attached |= run.attaches_alone() && scenario.attach == Attach::OnlyToPlans;
        run.watch
            .iter()
            .for_each(|it| middleware.watches.borrow_mut().add(it));
        let applied = run.applies().and_then(|it| self.plans[it as usize].clone());
        middleware.plan.replace(applied.clone());
        let (mut engine, inputs) = Engine::start(world, self.is_attached.then_some(middleware));
        let mut output = RunOutput::default();
        match (&run.kind, applied) {
            (RunKind::Untaint(address), _) => {
                engine.set_taint(scenario.resource_at(address)?, false)
            }
            (RunKind::Taint(address), _) => engine.set_taint(scenario.resource_at(address)?, true),
            (
                RunKind::PlanAgain {
                    variables, imports, ..
                },
                _,
            ) => {
                let given = serde_json::from_str::<Value>(variables).ok()?["more"].as_i64();
                let variable = given.map_or(inputs.variable, |it| it as i8);
                let import = |(address, id): (&String, &String)| {
                    let resource = scenario.resource_at(address)?;
                    Some((resource, scenario.resources[resource].of.stub(id)))
                };
                let imports = imports.iter().map(import).collect::<Option<_>>()?;
                self.plans[PlanSlot::Next as usize] =
                    engine.plan(Inputs { variable, ..inputs }, imports).await;
            }
            (_, Some(plan)) => {
                let imported = plan
                    .items
                    .iter()
                    .filter(|it| it.is_imported && engine.errors.is_empty());
                imported
                    .flat_map(|it| &it.before)
                    .for_each(|it| world.note_kept(it));
                engine.apply(&plan).await;
            }
            (kind, None) => {
                let plan = engine.plan(inputs, Vec::new()).await;
                plan.iter().for_each(|it| world.approve(it));
                match plan {
                    Some(plan) if *kind == RunKind::AsTyped => engine.apply(&plan).await,
                    plan => {
                        output.code = 2 * u8::from(
                            plan.iter()
                                .flat_map(|it| &it.items)
                                .any(|it| !it.ops.is_empty()),
                        );
                        self.plans[PlanSlot::Approved as usize] = plan;
                    }
                }
            }
        }
        for (resource, line) in engine
            .lines
            .iter()
            .filter(|it| (self.setup.hooks.reads_line)(it.1))
        {
            output
                .progress
                .note(&format!("{}: {line}", scenario.address(*resource)));
        }
        self.errors = engine.errors.iter().map(|it| it.text.as_str()).collect();
        world.trace(|| {
            format!(
                "the engine's run {} ends. {}",
                world.runs.get(),
                self.errors
            )
        });
        match run.show {
            Show::All => world.shown.borrow_mut().push_str(&self.errors),
            _ => output.held.stderr = self.errors.clone().into_bytes(),
        }
        output.code = if engine.errors.is_empty() {
            output.code
        } else {
            1
        };
        output.errors = engine.errors;
        output.incidents = middleware.scheduler.borrow_mut().end_run();
        output.plan_version = Some(VERSION.to_owned());
        Some(output)
    }
}
