import { parseCarriedJson, stringifyJson } from '@sendwell/core/json';
import type { RequestFilter } from '@sendwell/core/requests/filter';
import { Parameters, type Sql } from '../sql.ts';

type Pairs = NonNullable<RequestFilter['metadata']>;

/** A value typed in a query string matches that text, and the number or boolean that it spells. */
function metadataDocuments(key: string, text: string): string[] {
  const isScalar = /^(true|false|-?(0|[1-9]\d{0,40})(\.\d{1,40})?)$/.test(text);
  return [text, ...(isScalar ? [parseCarriedJson(text)] : [])].map((value) => stringifyJson({ [key]: value }));
}

/** Each document is a subquery when `hidden`, so that the planner cannot estimate it and takes the metadata index. */
const metadataTest = (pairs: Pairs, parameters: Parameters, hidden = false): string =>
  pairs
    .map(([key, text]) => {
      const documents = metadataDocuments(key, text).map((document) => `${parameters.add(document)}::jsonb`);
      return `(${documents.map((document) => `metadata @> (${hidden ? 'SELECT ' : ''}${document})`).join(' OR ')})`;
    })
    .join(' AND ');

const SAMPLE = 1000;
const COMMON = 5;
const FEW = 2500;

async function isCommonBefore(sql: Sql, id: string, pairs: Pairs): Promise<boolean> {
  const parameters = new Parameters();
  const matches = await sql.query(
    `SELECT FROM (SELECT metadata FROM delivery WHERE id < ${parameters.add(id)} ORDER BY id DESC LIMIT ${SAMPLE}) AS sample
     WHERE ${metadataTest(pairs, parameters)} LIMIT ${COMMON}`,
    parameters.values,
  );
  return matches.length === COMMON;
}

async function findFew(sql: Sql, pairs: Pairs): Promise<string[] | undefined> {
  const parameters = new Parameters();
  const matches = await sql.query<{ id: string }>(
    `WITH matches AS MATERIALIZED (SELECT id FROM delivery WHERE ${metadataTest(pairs, parameters, true)})
     SELECT id FROM matches LIMIT ${FEW + 1}`,
    parameters.values,
  );
  return matches.length > FEW ? undefined : matches.map(({ id }) => id);
}

/**
 * The planner knows 100 documents. It takes a unique value that is among them to be in every hundredth row, and would
 * walk the whole list for it. So a value that is rare in the rows before `id` is looked up first.
 */
export async function metadataCondition(sql: Sql, pairs: Pairs, id: string, parameters: Parameters): Promise<string> {
  const ids = (await isCommonBefore(sql, id, pairs)) ? undefined : await findFew(sql, pairs);
  return ids ? `id = ANY (${parameters.add(ids)})` : metadataTest(pairs, parameters);
}
