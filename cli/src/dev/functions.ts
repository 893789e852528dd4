import { functionNameIn, nameOf, type Resource } from "../../../common/src/template/resources.ts";
import type { Template } from "../../../common/src/template/template.ts";
import { MissingValueError, type TemplateValue } from "../../../common/src/template/value.ts";
import type { Code } from "../lambda/code/code.ts";
import type { FunctionSettings } from "../lambda/variables.ts";
import { codeOf, whyNotRunnable } from "./code.ts";
import { type EventSource, eventSourceOf } from "./event-source.ts";

/** A function of a template that Kinesis triggers. */
export interface DeclaredFunction {
  readonly id: string;
  readonly code: Code;
  readonly handler: string;
  readonly settings: FunctionSettings;
  readonly timeoutInSeconds: number;
  readonly reservedConcurrency: number | undefined;
  readonly sources: readonly EventSource[];
  /** What the template gives it on AWS, and it lacks here. */
  readonly caveats: readonly string[];
}

export interface Application {
  readonly functions: DeclaredFunction[];
  /** Why each other function or mapping that reads Kinesis is not run, by logical id. */
  readonly notRun: Record<string, string>;
}

const SAM_FUNCTION = "AWS::Serverless::Function";

/** Those that are read here, to notice one that is misspelt. */
const PROPERTIES = [
  "Code",
  "CodeUri",
  "Environment",
  "Events",
  "FunctionName",
  "Handler",
  "InlineCode",
  "Layers",
  "MemorySize",
  "PackageType",
  "ReservedConcurrentExecutions",
  "Runtime",
  "Timeout",
];

/** The defaults are AWS's. */
export function applicationOf(template: Template): Application {
  const application: Application = { functions: [], notRun: {} };
  const streamNames = template.resources("AWS::Kinesis::Stream").map(nameOf);
  const mappings = template
    .resources("AWS::Lambda::EventSourceMapping")
    .filter((mapping) => readsKinesis(mapping, streamNames));
  const unmatched = new Set(mappings);
  for (const resource of template.resources(SAM_FUNCTION, "AWS::Lambda::Function")) {
    const own = mappings.filter((mapping) => targetOf(mapping) === nameOf(resource));
    for (const mapping of own) unmatched.delete(mapping);
    const events = [...samEventsOf(resource), ...own];
    const enabled = events.filter(
      ({ properties }) => properties.get("Enabled").optional?.flag() ?? true,
    );
    if (events.length === 0) continue;
    const reason =
      enabled.length === 0 ? "its Kinesis event is disabled" : whyNotRunnable(resource);
    if (reason) application.notRun[resource.id] = reason;
    else application.functions.push(functionOf(resource, enabled, template));
  }
  for (const mapping of unmatched) {
    application.notRun[mapping.id] = `its function, ${targetOf(mapping)}, is not in the template`;
  }
  refuseSharedConsumers(application.functions.flatMap(({ sources }) => sources));
  return application;
}

function targetOf({ properties }: Resource): string {
  return functionNameIn(properties.get("FunctionName").text());
}

/** A consumer has one subscription to a shard, so neither function would get every record. */
function refuseSharedConsumers(sources: EventSource[]): void {
  for (const source of sources) {
    const { stream, consumer, definition } = source;
    const first = sources.find((other) => other.stream === stream && other.consumer === consumer);
    if (!consumer || first === source) continue;
    throw definition.error(`shares the consumer ${consumer} with ${first?.id}. Give each its own`);
  }
}

type Event = Pick<Resource, "id" | "properties">;

function functionOf(resource: Resource, events: Event[], template: Template): DeclaredFunction {
  const { id, properties } = resource;
  properties.refuseMisspelt(PROPERTIES);
  const { variables, caveats } = variablesOf(resource, template);
  return {
    id,
    code: codeOf(resource, template.file),
    handler: properties.get("Handler").optional?.text() ?? "bootstrap",
    settings: {
      name: nameOf(resource),
      region: template.region,
      memoryMb: properties.get("MemorySize").optional?.wholeNumber(128, 32_768) ?? 128,
      variables,
    },
    timeoutInSeconds: properties.get("Timeout").optional?.wholeNumber(1, 900) ?? 3,
    reservedConcurrency: properties
      .get("ReservedConcurrentExecutions")
      .optional?.wholeNumber(1, 1e6),
    sources: events.map((event) => eventSourceOf(event.id, event.properties)),
    caveats: [...caveats, ...partsLeftOut(resource)],
  };
}

function variablesOf(
  { properties }: Resource,
  template: Template,
): { variables: Record<string, string>; caveats: string[] } {
  const declared = properties.get("Environment").get("Variables");
  const variables: Record<string, string> = {};
  const caveats: string[] = [];
  for (const name of declared.names()) {
    const { text, standIns } = template.lenientText(declared.get(name));
    if (text !== undefined) variables[name] = text;
    const flags = standIns.map((missing) => `--parameter ${missing}=VALUE`).join(" ");
    if (flags) caveats.push(`${name} is a stand-in, ${text}. To set it: ${flags}`);
  }
  return { variables, caveats };
}

function partsLeftOut({ properties, metadata }: Resource): string[] {
  const otherEvents = properties
    .get("Events")
    .entries()
    .filter(([, event]) => event.get("Type").text() !== "Kinesis");
  const buildSettings = metadata
    .get("BuildProperties")
    .names()
    .filter((name) => /^(Alias|Banner|Define|Inject|Loader|MainFields|Tsconfig)$/.test(name));
  return [
    ...otherEvents.map(
      ([name, event]) => `Its ${event.get("Type").text()} event ${name} is not run.`,
    ),
    ...(properties.names().includes("Layers")
      ? ["Its layers are not loaded. Install their packages beside its code."]
      : []),
    ...buildSettings.map((name) => `${name} in its BuildProperties is not used.`),
  ];
}

function samEventsOf({ id, properties }: Resource): Event[] {
  return properties
    .get("Events")
    .entries()
    .filter(([, event]) => event.get("Type").text() === "Kinesis")
    .map(([name, event]) => ({ id: id + name, properties: event.get("Properties") }));
}

/** A mapping may also read a queue, a topic or a table's changes, whose ARN need not be known. */
function readsKinesis({ properties }: Resource, streamNames: string[]): boolean {
  const has = (name: string): TemplateValue | undefined => properties.get(name).optional;
  try {
    const arn = has("EventSourceArn")?.text() ?? "";
    // The Ref of a stream is its name. That slip must be refused later, and not skipped.
    return arn.split(":")[2] === "kinesis" || streamNames.includes(arn);
  } catch (error) {
    if (!(error instanceof MissingValueError)) throw error;
    if (!has("StartingPosition") || has("Topics") || error.missing.endsWith(".StreamArn"))
      return false;
    throw error;
  }
}
