// The five failures that define unstick, against model clouds on a fake clock.

import { create, FakeClock, PartialCreate, delete as remove, retry, update } from "unstick";
import { same, thrownBy } from "./assert.js";

export const BUSY =
  '{"httpStatus":422,"messages":[{"errorCode":"200","message":' +
  '"[VDC-14-1832] Operation cannot be executed until Nodepool state is ACTIVE."}]}';
export const STOCKOUT =
  "Error waiting for creating GKE NodePool: [GCE_STOCKOUT]: Instance 'gke-1' creation failed: The" +
  " zone 'projects/p/zones/us-central1-b' does not have enough resources available to fulfill the request.";

function ionosPool(stateAt) {
  const clock = new FakeClock();
  const pool = { gone: false, deletes: 0 };
  const options = {
    clock,
    resource: "ionos.k8s_node_pool",
    read: () => (pool.gone ? null : stateAt(clock.now())),
    delete() {
      pool.deletes++;
      pool.gone = stateAt(clock.now()) === "ACTIVE";
      return pool.gone ? new Response(null, { status: 202 }) : new Response(BUSY, { status: 422 });
    },
  };
  return { clock, pool, options };
}

function gkePool(fillsAt) {
  const clock = new FakeClock();
  const pool = { creates: 0, saved: null };
  const options = {
    clock,
    resource: "gcp.gke_node_pool",
    name: "pool",
    checkpoint: { load: () => pool.saved, save: (text) => Object.assign(pool, { saved: text }) },
    async create(request) {
      pool.creates++;
      await request.made("pool-1");
      throw new Error(STOCKOUT);
    },
    read: () =>
      clock.now() < fillsAt
        ? { state: "ERROR", message: STOCKOUT, pending: ["us-central1-b"] }
        : "RUNNING",
  };
  return { pool, options };
}

export const cases = {
  async "busy-delete: a deploying pool is deleted once it is active"() {
    const { clock, pool, options } = ionosPool((now) => (now < 40 ? "DEPLOYING" : "ACTIVE"));
    same((await remove("pool-1", options)).status, "done");
    same([pool.gone, pool.deletes, clock.now() >= 40], [true, 1, true]);
  },

  async "busy-delete: a failed pool is tried a few times, and not waited for"() {
    const { clock, pool, options } = ionosPool(() => "FAILED");
    const error = await thrownBy(() => remove("pool-1", options));
    same([error.outcome.stop, error.diagnosis.kind, error.cause.status], ["state", "busy", 422]);
    same([pool.deletes > 1, pool.deletes < 10, clock.now() < 300], [true, true, true]);
  },

  async "partial-create: a pool that a stockout left is kept, and taken up again"() {
    const { pool, options } = gkePool(100);
    const error = await thrownBy(() => create({ ...options, timeout: 20 }));
    same(error instanceof PartialCreate, true, error.stack);
    same([error.outcome.id, error.outcome.pending], ["pool-1", ["us-central1-b"]]);
    const { status, id } = await create(options);
    same([status, id, pool.creates], ["done", "pool-1", 1]);
  },

  async "unhealthy-update: the update is sent first, and health awaited afterwards"() {
    const clock = new FakeClock();
    let sentAt = Infinity;
    const outcome = await update("web", {
      clock,
      resource: "gcp.instance_group_manager",
      read: () => (clock.now() < sentAt + 30 ? "UNSTABLE" : "STABLE"),
      update() {
        sentAt = clock.now();
      },
    });
    same([sentAt, outcome.state, clock.now() >= 30], [0, "STABLE", true]);
  },

  async "blocked-destroy: the blockers are named and drained"() {
    let nodes = ["i-0abc", "i-0def"];
    let gone = false;
    const drained = [];
    await remove("subnet-1", {
      clock: new FakeClock(),
      resource: "aws.subnet",
      read: () => (gone ? null : "available"),
      delete() {
        if (nodes.length) throw new Error("DependencyViolation: The subnet has dependencies");
        gone = true;
      },
      dependents: () => nodes.map((id) => ({ id, state: "running" })),
      drain(id, blockers) {
        drained.push([id, blockers]);
        nodes = [];
      },
    });
    same([gone, drained], [true, [["subnet-1", ["i-0abc", "i-0def"]]]]);
  },

  async "stale-token: credentials are refreshed with no delay"() {
    const clock = new FakeClock();
    let token = "old";
    const call = () => (token === "new" ? "deleted" : Promise.reject(new Error("Unauthorized")));
    const refreshCredentials = () => {
      token = "new";
    };
    same(await retry(call, { op: "delete", refreshCredentials, clock }), "deleted");
    same(clock.sleeps, []);
  },
};
