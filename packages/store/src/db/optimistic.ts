// A lock that is held across a round trip lets one process work at a time, however many there are. So the hot writers
// read without locks, decide, and commit in one round trip. That commit locks, and aborts if what was read has changed.
import { isStale } from './errors.ts';
import { type Database, type Query, queryEach, type Sql } from './sql.ts';

const TRIES_WITHOUT_LOCKS = 2;

/** Statements to commit together. `read` gets the rows of each, after the commit. */
export interface Commit<Result> {
  queries: Query[];
  read(rowsOf: <Row>(query: Query) => Row[]): Result;
}

/** A statement that aborts its transaction if `changed` selects any row. */
export const abortIfAny = (changed: string) => `SELECT abort_as_stale() FROM (${changed} LIMIT 1) AS changed`;

const resultOf = <Result>(commit: Commit<Result>, rows: unknown[][]) =>
  commit.read(<Row>(query: Query) => rows[commit.queries.indexOf(query)] as Row[]);

/** Makes a commit's statements a part of the caller's transaction. */
export const writeIn = async <Result>(sql: Sql, commit: Commit<Result>) =>
  resultOf(commit, await queryEach(sql, commit.queries));

/**
 * Commits what `decide` gives, and asks it again whenever that is stale. After two tries it decides under `locks`, so that
 * a writer which keeps losing still gets its turn. With `needsTransaction` it does so from the start.
 */
export async function commitDecision<Result>(
  db: Database,
  decide: (sql: Sql) => Promise<Commit<Result>>,
  { locks, needsTransaction }: { locks: () => Query[]; needsTransaction: boolean },
): Promise<Result> {
  const underLocks = async (sql: Sql) => {
    await queryEach(sql, locks());
    return writeIn(sql, await decide(sql));
  };
  for (let tries = 1; ; tries++) {
    try {
      if (needsTransaction || tries > TRIES_WITHOUT_LOCKS) return await db.transaction(underLocks);
      const commit = await decide(db);
      return resultOf(commit, await db.commit(commit.queries));
    } catch (error) {
      if (!isStale(error)) throw error;
    }
  }
}
