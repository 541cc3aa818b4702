// The passing faults of a chaos run. The gateway has to get over each of them without a restart.
import { fail, failMidStream, type Reply, reset, say } from "../fakes/script.ts";
import { canMount, type Machine } from "./chaos-machine.ts";
import type { Random } from "./corpus.ts";
import type { Program, Rig } from "./rig.ts";

const HOUR_MS = 60 * 60_000;

export interface Scene {
  rig: Rig;
  machine: Machine;
  gateway: Program;
  /** While set, the model gives this in place of any answer. */
  outage?: Reply;
}

type Lift = () => unknown;

/** Makes its random choices at once, so that the seed fixes them, and returns the function that starts the fault. */
type Plan = (random: Random) => (scene: Scene) => Lift | Promise<Lift>;

function onPlatforms(
  { telegram, discord, slack, feishu, email }: Rig,
  methods: readonly string[],
  fault: object,
): Lift {
  const lifts = [telegram, discord, slack, feishu, email!].flatMap((fake) =>
    methods.map((method) => fake.inject(method, fault)),
  );
  return () => lifts.forEach((lift) => lift());
}

/** As the fakes name them. */
export const SENDS = ["sendMessage", "createMessage", "chat.postMessage", "send"];
export const EDITS = ["editMessageText", "editMessage", "chat.update", "edit", "stream"];

const failing =
  (faults: object[]): Plan =>
  (random) => {
    const methods = random.pick([["*"], ["*"], SENDS, ["getUpdates", ...EDITS]]);
    const fault = { ...random.pick(faults), times: random.pick([1, 2, Infinity]) };
    return ({ rig }) => onPlatforms(rig, methods, fault);
  };

const PLANS = {
  "full disk":
    () =>
    ({ machine }) => (machine.fillDisk(), machine.freeDisk),

  "locked database":
    () =>
    async ({ machine }) => (await machine.lockDatabase(), machine.unlockDatabase),

  "lost responses"(random) {
    const methods = random.pick([["*"], SENDS, SENDS]);
    // Without `applied` it is the request that is lost. The gateway cannot tell the two apart.
    const fault = { applied: random.below(4) > 0, disconnect: true, times: random.pick([1, 3, Infinity]) };
    const dropsSocket = random.below(4) === 0;
    return ({ rig }) => {
      if (dropsSocket) for (const fake of [rig.discord, rig.slack, rig.feishu, rig.email!]) fake.disconnect();
      return onPlatforms(rig, methods, fault);
    };
  },

  "4xx errors": failing([...[400, 401, 401, 403, 404, 408].map((status) => ({ status })), { retryAfter: 1 }]),

  "5xx errors": failing([...[500, 502, 503].map((status) => ({ status })), { status: 504, applied: true }]),

  "clock jump"(random) {
    const offsetMs = random.pick([1, -1]) * random.pick([0.05, 3, 24, 365 * 24]) * HOUR_MS;
    return ({ machine, gateway }) => (machine.moveClock(gateway, offsetMs), () => machine.moveClock(gateway, 0));
  },

  "suspended process":
    () =>
    ({ gateway }) => (void gateway.kill("SIGSTOP"), () => void gateway.kill("SIGCONT")),

  "model down"(random) {
    const outage = random.pick([fail(500), fail(503), fail(529), fail(429), reset(say("")), failMidStream(say(""))]);
    return (scene) => {
      scene.outage = outage;
      return () => (scene.outage = undefined);
    };
  },
} satisfies Record<string, Plan>;

export type PassingFault = keyof typeof PLANS;

export const PASSING_FAULTS = (Object.keys(PLANS) as PassingFault[]).filter((kind) => canMount || kind !== "full disk");

export const planFault = (kind: PassingFault, random: Random): ReturnType<Plan> => (PLANS[kind] as Plan)(random);
