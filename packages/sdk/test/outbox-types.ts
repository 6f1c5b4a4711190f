// The type check fails unless the outbox takes each library's transaction.
import type { Prisma } from '@sendwell/store/generated/client';
import type { NodePgDatabase } from 'drizzle-orm/node-postgres';
import type { PostgresJsDatabase } from 'drizzle-orm/postgres-js';
import type { Knex } from 'knex';
import type { TransactionSql } from 'postgres';
import type { EntityManager, QueryRunner } from 'typeorm';
import { Outbox } from '../src/outbox.ts';

type Drizzle = Parameters<Parameters<(NodePgDatabase | PostgresJsDatabase)['transaction']>[0]>[0];

export const outboxOf = (
  transaction: Prisma.TransactionClient | EntityManager | QueryRunner | Drizzle | Knex.Transaction | TransactionSql,
) => new Outbox(transaction);

export const withFunction = (runner: QueryRunner) => new Outbox((text, values) => runner.query(text, values));

// @ts-expect-error: it cannot run SQL
export const withoutRunner = () => new Outbox({});
