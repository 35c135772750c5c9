import { check, classify, create, type Kind, PartialCreate, retry, wait } from "unstick";

export const kind: Kind = classify(new Error("x"), { op: "delete" }).kind;
export const line: number | undefined = check({ files: {} }).findings[0]?.location?.line;
export const response: Response = await retry(({ signal }) => fetch("/", { signal }), {
  op: "read",
});
// @ts-expect-error: it must be told what the function does.
await retry(() => 1, { timeout: 5 });
export const id: string = await create({ create: async () => "a", read: null }).then(
  (outcome) => outcome.id,
  (error) => (error instanceof PartialCreate ? error.outcome.id : ""),
);

// @ts-expect-error: there is no such op.
classify("x", { op: "destroy" });
// @ts-expect-error: absence is null.
wait("a", { read: () => undefined });
