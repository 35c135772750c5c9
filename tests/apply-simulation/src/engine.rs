//! The model engine: it locks, refreshes, plans, walks the graph and saves state.

use unstick_apply::engine::RunError;
use unstick_core::Op;

use crate::clock::{self, Task};
use crate::cloud::{Change, Entry};
use crate::middleware::Middleware;
use crate::plan::{Inputs, Instance, Item, Plan, State};
use crate::provider::Response;
use crate::scenario::Input;
use crate::types::Values;
use crate::world::World;

/// A remote backend saves when a step ends, if it has not for so many seconds.
const SAVE_INTERVAL: f64 = 20.0;

/// One run of the engine.
pub struct Engine<'a> {
    world: &'a World<'a>,
    middleware: Option<&'a Middleware<'a>>,
    /// The lines that tell of its steps, each with its resource.
    pub lines: Vec<(usize, &'static str)>,
    pub errors: Vec<RunError>,
}

impl<'a> Engine<'a> {
    /// The run, and the inputs that it has read. It has an error if it did not get the lock.
    pub fn start(world: &'a World<'a>, middleware: Option<&'a Middleware<'a>>) -> (Self, Inputs) {
        let mut engine = Self {
            world,
            middleware,
            lines: Vec::new(),
            errors: Vec::new(),
        };
        let (inputs, run) = (world.inputs(), world.runs.replace(world.runs.get() + 1));
        if let Some(lock) = world
            .scenario
            .lock
            .filter(|it| world.command.get() == 0 && it.run == run)
        {
            world.locked_until.set(world.clock.now() + lock.lasts);
            world.state.borrow_mut().serial += u32::from(lock.writes_state);
        }
        if world.clock.now() < world.locked_until.get() {
            engine.fail(None, "Error acquiring the state lock".to_owned());
        }
        (engine, inputs)
    }

    fn fail(&mut self, resource: Option<usize>, text: String) {
        let address = resource.map(|it| self.world.scenario.address(it));
        self.errors.push(RunError { address, text });
    }

    fn call(&self, change: Change) -> impl Future<Output = Response> + use<'a> {
        let (world, middleware) = (self.world, self.middleware);
        async move {
            match middleware {
                Some(middleware) => Box::pin(middleware.call(change)).await,
                None => world.send(&change, true).await,
            }
        }
    }

    /// `imports` are unstick's own, beside those of the configuration.
    pub async fn plan(
        &mut self,
        inputs: Inputs,
        mut imports: Vec<(usize, Values)>,
    ) -> Option<Plan> {
        let (world, scenario) = (self.world, self.world.scenario);
        self.errors.is_empty().then_some(())?;
        let token = world.issue_token();
        let mut state = world.state.borrow().clone();
        for (index, resource) in scenario
            .resources
            .iter()
            .enumerate()
            .filter(|it| it.1.is_imported)
        {
            let serial = world
                .cloud()
                .things
                .iter()
                .position(|it| it.owner == Some(index));
            let id = resource.of.id_of(&Values {
                settings: resource.before?,
                serial,
                seen: None,
            })?;
            imports.push((index, resource.of.stub(&id)));
        }
        imports.retain(|it| state.current(it.0).is_none());
        state
            .instances
            .extend(imports.iter().map(|it| Instance::new(it.0, it.1)));
        let known = std::mem::take(&mut state.instances);
        let is_imported =
            |it: &Instance| !it.is_deposed && imports.iter().any(|import| import.0 == it.resource);
        let reads = known.iter().map(|it| {
            self.call(Change {
                resource: it.resource,
                op: Op::Read,
                prior: Some(it.values),
                planned: None,
            })
        });
        for (old, response) in known
            .iter()
            .zip(clock::all(scenario.parallelism, reads).await)
        {
            match (response.error, response.values) {
                (Some(error), _) => self.fail(Some(old.resource), error),
                (None, Some(values)) => state.instances.push(Instance { values, ..*old }),
                (None, None) if is_imported(old) => {
                    self.fail(None, "Cannot import non-existent remote object".to_owned())
                }
                (None, None) => {}
            }
        }
        let deposed = state.instances.iter().filter(|it| it.is_deposed);
        let mut items =
            Vec::from_iter(deposed.map(|it| Item::new(it.resource, Some(*it), None, true)));
        for (index, resource) in scenario.resources.iter().enumerate() {
            let (before, wanted) = (
                state.current(index),
                scenario.wanted(index, world.command.get(), inputs),
            );
            let item = Item::new(index, before.copied(), wanted, resource.creates_first);
            let is_imported = before.is_some_and(is_imported);
            items.extend((before.is_some() || wanted.is_some()).then_some(Item {
                is_imported,
                ..item
            }));
        }
        self.errors.is_empty().then_some(Plan {
            items,
            state,
            inputs,
            token,
        })
    }

    /// Whether the graph puts `first` before `then`.
    fn precedes(&self, first: &Change, then: &Change) -> bool {
        let resource = |it: &Change| &self.world.scenario.resources[it.resource];
        match (first.op == Op::Delete, then.op == Op::Delete) {
            (true, true) => resource(first).depends_on == Some(then.resource),
            (false, false) => resource(then).depends_on == Some(first.resource),
            (_, deletes_last) => {
                first.resource == then.resource && resource(then).creates_first == deletes_last
            }
        }
    }

    pub async fn apply(&mut self, plan: &Plan) {
        let (world, scenario) = (self.world, self.world.scenario);
        if self.errors.is_empty() && plan.state.serial != world.state.borrow().serial {
            self.fail(None, "Saved plan is stale".to_owned());
        }
        if !self.errors.is_empty() {
            return;
        }
        world.cloud().token = plan.token;
        let (mut state, mut saved_at) = (plan.state.clone(), world.clock.now());
        let steps = plan
            .items
            .iter()
            .flat_map(|item| item.ops.iter().map(move |op| (item, item.change(*op))));
        let steps = Vec::from_iter(steps);
        let (mut begun, mut done) = (vec![false; steps.len()], vec![false; steps.len()]);
        let mut running: Vec<Task<(usize, Response)>> = Vec::new();
        loop {
            for (index, (item, change)) in steps.iter().enumerate() {
                let is_blocked =
                    (0..steps.len()).any(|it| !done[it] && self.precedes(&steps[it].1, change));
                if !begun[index] && !is_blocked && running.len() < scenario.parallelism {
                    begun[index] = true;
                    self.begin(item, change);
                    let call = self.call(*change);
                    running.push(Box::pin(async move { (index, call.await) }));
                }
            }
            let Some((index, response)) = clock::first(&mut running).await else {
                return world.save(&state);
            };
            done[index] = response.error.is_none();
            self.end(&mut state, &steps[index].1, response);
            if scenario.has_local_backend || world.clock.now() - saved_at >= SAVE_INTERVAL {
                saved_at = world.clock.now();
                world.save(&state);
            }
        }
    }

    fn begin(&mut self, item: &Item, change: &Change) {
        let line = match change.op {
            Op::Create => "Creating...",
            Op::Update => "Modifying...",
            _ => "Destroying...",
        };
        self.lines.push((change.resource, line));
        let is_whole = item
            .before
            .is_some_and(|it| !it.is_tainted && !it.is_deposed);
        let resource = &self.world.scenario.resources[change.resource];
        if change.op == Op::Delete && is_whole && resource.has_destroy_provisioner {
            self.lines
                .push((change.resource, "Provisioning with 'remote-exec'..."));
            self.world
                .cloud()
                .note(change.resource, Entry::RanProvisioner);
        }
    }

    fn end(&mut self, state: &mut State, change: &Change, response: Response) {
        let (resource, failed) = (change.resource, response.error.is_some());
        let is_prior = |it: &Instance| it.resource == resource && Some(it.values) == change.prior;
        match (
            change.op,
            state.instances.iter().position(is_prior),
            response.values,
        ) {
            (Op::Create, _, Some(values)) => {
                let own = state
                    .instances
                    .iter_mut()
                    .filter(|it| it.resource == resource);
                own.for_each(|it| it.is_deposed = true);
                state.instances.push(Instance {
                    is_tainted: failed,
                    ..Instance::new(resource, values)
                });
            }
            (Op::Update, Some(index), Some(values)) => state.instances[index].values = values,
            (Op::Delete, Some(index), _) if !failed => drop(state.instances.remove(index)),
            _ => {}
        }
        match (response.error, change.op) {
            // The engine gives no address with a failed delete.
            (Some(error), op) => self.fail(Some(resource).filter(|_| op != Op::Delete), error),
            (None, Op::Create) => self.lines.push((resource, "Creation complete after 1s")),
            (None, Op::Update) => self
                .lines
                .push((resource, "Modifications complete after 1s")),
            (None, _) => self.lines.push((resource, "Destruction complete after 1s")),
        }
    }

    pub fn set_taint(&mut self, resource: usize, is_tainted: bool) {
        let mut state = self.world.state.borrow().clone();
        let own = state
            .instances
            .iter_mut()
            .find(|it| it.resource == resource && !it.is_deposed);
        if let Some(instance) = own.filter(|_| self.errors.is_empty()) {
            instance.is_tainted = is_tainted;
            self.world.note_kept(instance);
            self.world.save(&state);
        }
    }
}

impl World<'_> {
    /// The inputs as a run would read them now.
    pub fn inputs(&self) -> Inputs {
        let (variable, revision) = match self.scenario.input {
            _ if self.command.get() > 0 || self.runs.get() == 0 => (0, 0),
            Input::Steady => (0, 0),
            Input::VariablesEdited => (20, 0),
            Input::ConfigurationEdited => (0, 20),
            Input::ReadOnce => (-1, 0),
        };
        Inputs { variable, revision }
    }
}
