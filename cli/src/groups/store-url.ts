/** No message here quotes a URL, since it may hold a password. */
import {
  type DynamoDbStoreOptions,
  dynamoDbStore,
  type KclLeaseTable,
  kclLeaseTable,
  postgresStore,
  type Store,
  StoreError,
  sqliteStore,
} from "../../../consumer-kit/src/index.ts";

export interface Opening {
  /** For DynamoDB, which is reached as Kinesis is. */
  readonly clientConfig: DynamoDbStoreOptions["clientConfig"];
  /** Otherwise a mistyped name would make an empty store. */
  readonly mayCreate?: boolean;
}

export function isKclUrl(url: string): boolean {
  return split(url).scheme === "kcl";
}

export async function openLeaseTable(
  url: string,
  { clientConfig }: Opening,
): Promise<KclLeaseTable> {
  const { scheme, rest } = split(url);
  if (scheme !== "kcl") throw new Error("Write --from as kcl:TABLE.");
  return kclLeaseTable({ table: rest, clientConfig });
}

export async function openStore(
  url: string,
  { clientConfig, mayCreate = false }: Opening,
): Promise<Store> {
  const { scheme, rest } = split(url);
  switch (scheme) {
    case "sqlite":
      return sqliteStore(rest, { createTable: mayCreate });
    case "dynamodb":
      return dynamoDbStore({ table: rest, clientConfig, createTable: mayCreate });
    case "postgres":
    case "postgresql":
      return openPostgres(url, mayCreate);
    case "kcl":
      throw new Error("KCL's table is only ever read. Name one of the kit's stores with --store.");
    default:
      throw new Error("Write --store as sqlite:PATH, postgres://..., dynamodb:TABLE or kcl:TABLE.");
  }
}

/** A bare path is a SQLite file. One letter before a colon is a drive on Windows. */
function split(url: string): { scheme: string; rest: string } {
  const [, scheme = "sqlite", rest = url] = /^([\w+]{2,}):(.*)$/s.exec(url) ?? [];
  return { scheme: scheme.toLowerCase(), rest };
}

async function openPostgres(connectionString: string, createTable: boolean): Promise<Store> {
  // Part of such a password would be taken for the host, or for the database, and named in errors.
  if (!/^\w+:\/\/[^/?#]*([/?][^@]*)?$/.test(connectionString)) {
    throw new Error(
      "Write the URL as postgres://USER:PASSWORD@HOST/DATABASE, with any / ? # or @ in a value percent-encoded.",
    );
  }
  const table = new URLSearchParams(connectionString.split("?")[1]).get("table") ?? undefined;
  try {
    return await postgresStore({ connectionString, table, createTable });
  } catch (error) {
    throw new StoreError(error);
  }
}
