import { PrismaPg } from '@prisma/adapter-pg';
import { Prisma, PrismaClient } from '../generated/client.ts';
import { StoreUnavailable } from './errors.ts';
import type { Database, Sql } from './sql.ts';

// A value too long, a unique or foreign key, a missing row.
const STATEMENT_CODES = new Set(['P2000', 'P2002', 'P2003', 'P2025']);

const isStatementError = (error: unknown) =>
  error instanceof Prisma.PrismaClientValidationError ||
  (error instanceof Prisma.PrismaClientKnownRequestError && STATEMENT_CODES.has(error.code));

/** For ordinary reads and writes. It shares the pool, its time limits and its `StoreUnavailable`. */
export const createPrisma = (db: Database) =>
  new PrismaClient({ adapter: new PrismaPg(db.pool, { schema: db.schema }), errorFormat: 'minimal' }).$extends({
    query: {
      $allOperations: ({ args, query }): Promise<unknown> =>
        query(args).catch((error: unknown) => {
          throw isStatementError(error) ? error : new StoreUnavailable(error);
        }),
    },
  });

export type Orm = ReturnType<typeof createPrisma>;
export type OrmTransaction = Omit<Orm, '$connect' | '$disconnect' | '$on' | '$use' | '$transaction' | '$extends'>;

/** Lets SQL that is written for the pool share a transaction of Prisma's. Prisma cannot read a column of type `tid`. */
export const sqlIn = (tx: OrmTransaction): Sql => ({
  query: (statement, values = []) =>
    tx.$queryRawUnsafe(typeof statement === 'string' ? statement : statement.text, ...values),
});

/** Longer than the pool's own limits, so that those decide. */
const TRANSACTION_LIMITS = { maxWait: 30_000, timeout: 30_000 };

/** What `work` throws passes through. A failure to begin or to commit means that Postgres is unavailable. */
export async function inTransaction<Result>(prisma: Orm, work: (tx: OrmTransaction) => Promise<Result>) {
  let thrown: unknown;
  const noting = (tx: OrmTransaction) =>
    work(tx).catch((error: unknown) => {
      throw (thrown = error);
    });
  return prisma.$transaction(noting, TRANSACTION_LIMITS).catch((error: unknown) => {
    throw thrown ?? new StoreUnavailable(error);
  });
}
