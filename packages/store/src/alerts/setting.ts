import type { Orm } from '../db/prisma.ts';
import type { Sql } from '../db/sql.ts';
import type { Store } from '../db/store.ts';
import { changeSecrets } from '../projects/secrets.ts';

export const findAlertSetting = (prisma: Orm, project_id: string) =>
  prisma.alertSetting.findUnique({ where: { project_id } });

const storeUrl = (sql: Sql, { keyring }: Store, projectId: string, alert_url: string | undefined) =>
  changeSecrets(sql, keyring, projectId, (secrets) => ({ ...secrets, alert_url }));

/** Alerts that are waiting go to the new URL too. */
export const saveAlertUrl = (store: Store, projectId: string, url: URL) =>
  store.db.transaction(async (sql) => {
    await storeUrl(sql, store, projectId, url.href);
    await sql.query(
      `INSERT INTO alert_setting (project_id, updated_at) VALUES ($1, now())
       ON CONFLICT (project_id) DO UPDATE SET updated_at = now()`,
      [projectId],
    );
  });

/** Tells whether there was one. */
export const deleteAlertUrl = (store: Store, projectId: string) =>
  store.db.transaction(async (sql) => {
    await storeUrl(sql, store, projectId, undefined);
    const deleted = await sql.query('DELETE FROM alert_setting WHERE project_id = $1 RETURNING 1', [projectId]);
    await sql.query('DELETE FROM alert_cause WHERE project_id = $1', [projectId]);
    return deleted.length > 0;
  });
