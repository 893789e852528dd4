import { MINUTE_MS } from "../../../../../../common/src/time.ts";
import { expiredNextToken, invalidArgument } from "../../../../kernel/errors.ts";
import type { Environment } from "../../environment.ts";
import { type Field, type FieldTypes, TokenKind } from "../../tokens.ts";

const TOKEN_LIFETIME_MS = 5 * MINUTE_MS;
const NAMES_PER_PAGE = 100;

/** The account or the stream whose items are listed. */
interface Listed {
  readonly environment: Environment;
}

/** The page tokens of one listing. Each carries a cursor, and expires. */
export class PageTokens<Cursor extends readonly Field[]> {
  readonly #kind: TokenKind<readonly Field[]>;

  constructor(listing: string, types: FieldTypes<Cursor>) {
    this.#kind = new TokenKind<readonly Field[]>(listing, ["number", ...types]);
  }

  issue({ environment }: Listed, cursor: Cursor): string {
    return this.#kind.seal([environment.clock.nowMs(), ...cursor]);
  }

  open({ environment }: Listed, token: string): Cursor {
    const [issuedAtMs, ...cursor] = this.#kind.open(token) ?? [];
    if (issuedAtMs === undefined) throw invalidNextToken();
    if (environment.clock.nowMs() - Number(issuedAtMs) > TOKEN_LIFETIME_MS) {
      throw expiredNextToken(`NextToken expired. It lasts ${TOKEN_LIFETIME_MS} milliseconds.`);
    }
    return cursor as unknown as Cursor;
  }
}

/**
 * Streams, consumers, queues and channels are each listed by name, in character-code order. A token
 * is good only for the `listing` that gave it. `after` need not name an item.
 */
export function pageByName<Item extends { readonly name: string }>(
  listing: string,
  owner: Listed,
  all: Item[],
  request: { NextToken?: string; MaxResults?: number; after?: string },
): { items: Item[]; NextToken: string | undefined } {
  const { NextToken, MaxResults } = request;
  const tokens = new PageTokens<[lastName: string]>(listing, ["string"]);
  const after = NextToken ? tokens.open(owner, NextToken)[0] : (request.after ?? "");
  const remaining = all
    .filter(({ name }) => name > after)
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const { items, resumeAfter } = firstPage(remaining, MaxResults, NAMES_PER_PAGE);
  return { items, NextToken: resumeAfter && tokens.issue(owner, [resumeAfter.name]) };
}

export function invalidNextToken(): Error {
  return invalidArgument("Invalid NextToken.");
}

export interface Slice<Item> {
  readonly items: Item[];
  /** The page's last item, if more follow. */
  readonly resumeAfter: Item | undefined;
}

/** A size above the cap is accepted and capped. */
export function firstPage<Item>(all: Item[], size: number | undefined, cap: number): Slice<Item> {
  const items = all.slice(0, Math.min(size ?? cap, cap));
  return { items, resumeAfter: items.length < all.length ? items.at(-1) : undefined };
}
