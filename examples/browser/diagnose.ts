/** Turns what the user gave into cards. */

import { checkStream, explainGroups, type Finding, type LogGroup, NotALog } from "unstick";

export interface Card {
  tone: "heals" | "warning" | "error";
  title: string;
  badge: string;
  where: string;
  /** Paragraphs. */
  text: string[];
  notes: string[];
  quote?: string;
}

export interface Result {
  summary: string;
  cards: Card[];
}

const MOST_CARDS = 200;
const MOST_PLACES = 5;

const count = (n: number, noun: string) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

const isConfiguration = (file: File) =>
  /\.(tf|tofu)(\.json)?$|^\.terraform\.lock\.hcl$/.test(file.name);

export async function diagnose(files: File[]): Promise<Result> {
  const configuration = files.filter(isConfiguration);
  const [other, ...more] = files.filter((file) => !isConfiguration(file));
  if (more.length) throw new Error("Give one log, or else one plan, .tf files or both.");
  if (!other || configuration.length) return checkAhead(configuration, other);
  return explainLog(other).catch((error) => {
    if (error instanceof NotALog && error.isPlan) return checkAhead([], other);
    throw error;
  });
}

async function checkAhead(configuration: File[], plan: File | undefined): Promise<Result> {
  const texts = await Promise.all(
    configuration.map(async (file) => [file.name, await file.text()]),
  );
  const files = texts.length ? Object.fromEntries(texts) : undefined;
  const report = await checkStream({ files, plan });
  const { findings, missingModules } = report;
  const read = [
    plan && count(report.resources, "planned resource"),
    files && count(report.files, "file"),
  ];
  const parts = [`${count(findings.length, "finding")} in ${read.filter(Boolean).join(" and ")}.`];
  if (findings.length > MOST_CARDS) parts.push(`The first ${MOST_CARDS} are shown.`);
  if (missingModules.length) parts.push(`Not checked: ${missingModules.join(", ")}.`);
  return { summary: parts.join(" "), cards: findings.slice(0, MOST_CARDS).map(findingCard) };
}

function findingCard({ check, severity, address, location, message, remedy }: Finding): Card {
  return {
    tone: severity,
    title: check,
    badge: severity,
    where: [address, location && `${location.file}:${location.line}`].filter(Boolean).join(" · "),
    text: [message, remedy],
    notes: [],
  };
}

async function explainLog(log: File): Promise<Result> {
  const groups = await explainGroups(log);
  const total = groups.reduce((sum, group) => sum + group.count, 0);
  const cut = groups.length > MOST_CARDS ? ` The first ${MOST_CARDS} sorts are shown.` : "";
  return {
    summary: total ? `${count(total, "error")}.${cut}` : "No errors found.",
    cards: groups.slice(0, MOST_CARDS).map(errorCard),
  };
}

function listed(items: (string | number)[], total = items.length): string {
  return items.slice(0, MOST_PLACES).join(", ") + (total > MOST_PLACES ? ", …" : "");
}

function places({ count: times, addresses, lines, locations }: LogGroup): string {
  const inLog = `${times > 1 ? `${count(times, "time")}: lines` : "line"} ${listed(lines, times)}`;
  return [listed(addresses), inLog, listed(locations)].filter(Boolean).join(" · ");
}

function errorCard(group: LogGroup): Card {
  const error = group.first;
  const notes = [
    error.mayHaveChanged && "The call may have taken effect: look before you send it again.",
    error.blockers.length && `In the way: ${error.blockers.join(", ")}`,
    error.zones.length && `Zones: ${error.zones.join(", ")}`,
  ];
  const [tone, badge] = error.healable
    ? (["heals", "can heal"] as const)
    : error.action === "done"
      ? (["heals", "already done"] as const)
      : (["error", "needs a person"] as const);
  return {
    tone,
    title: error.kind.replace("_", " "),
    badge,
    where: places(group),
    text: [error.remedy],
    notes: notes.filter((note) => typeof note === "string"),
    quote: error.message,
  };
}
