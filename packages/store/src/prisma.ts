import { PrismaPg } from '@prisma/adapter-pg';
import { StoreUnavailable } from './errors.ts';
import { Prisma, PrismaClient } from './generated/client.ts';
import type { Database } from './sql.ts';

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
