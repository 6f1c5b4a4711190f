import { notFound } from '@sendwell/core/errors';
import type { Keyring } from '@sendwell/core/keyring';
import type { ProjectSecrets } from '@sendwell/core/signing';
import type { Sql } from '../db/sql.ts';

export function openSecrets(keyring: Keyring, projectId: string, sealed: Buffer | undefined): ProjectSecrets {
  if (!sealed) throw notFound('project');
  return JSON.parse(keyring.openText(sealed, projectId)) as ProjectSecrets;
}

/** The sealed secrets of each of these projects, in their order. */
export async function findSealedSecrets(sql: Sql, projectIds: string[], locking = '') {
  const text = `SELECT id, secrets FROM project WHERE id = ANY ($1) ${locking}`;
  const rows = await sql.query<{ id: string; secrets: Buffer }>(text, [projectIds]);
  const byId = new Map(rows.map((row) => [row.id, row.secrets]));
  return projectIds.map((id) => byId.get(id));
}

const select = async (sql: Sql, keyring: Keyring, projectId: string, locking?: string) =>
  openSecrets(keyring, projectId, (await findSealedSecrets(sql, [projectId], locking))[0]);

export const readSecrets = (sql: Sql, keyring: Keyring, projectId: string) => select(sql, keyring, projectId);

/** Call it in a transaction. Every attempt claimed after the commit uses the new secrets. */
export async function changeSecrets(
  sql: Sql,
  keyring: Keyring,
  projectId: string,
  change: (secrets: ProjectSecrets) => ProjectSecrets,
) {
  const secrets = change(await select(sql, keyring, projectId, 'FOR NO KEY UPDATE'));
  await sql.query('UPDATE project SET secrets = $2, revision = revision + 1 WHERE id = $1', [
    projectId,
    keyring.sealText(JSON.stringify(secrets), projectId),
  ]);
  return secrets;
}
