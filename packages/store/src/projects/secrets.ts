import { notFound } from '@sendwell/core/errors';
import type { Keyring } from '@sendwell/core/keyring';
import type { ProjectSecrets } from '@sendwell/core/signing';
import type { Sql } from '../sql.ts';

async function select(sql: Sql, keyring: Keyring, projectId: string, locking = '') {
  const [row] = await sql.query<{ secrets: Buffer }>(`SELECT secrets FROM project WHERE id = $1 ${locking}`, [
    projectId,
  ]);
  if (!row) throw notFound('project');
  return JSON.parse(keyring.openText(row.secrets, projectId)) as ProjectSecrets;
}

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
