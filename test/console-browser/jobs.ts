import { jobsProject } from '../support/jobs.ts';
import { fillIn, system, tab } from './shared.ts';

test.each([
  ['resource', { 'Resource kind': 'file', 'Resource id': '7' }, { resource_kind: 'file', resource_id: '7' }],
  ['cron', { 'Cron job name': 'nightly' }, { cron_job_name: 'nightly' }],
])('a job is enqueued with a %s authority, and its child inherits it', async (kind, fields, ids) => {
  const project = await jobsProject(system);
  await tab.visit(project, '/deliveries?kind=job');
  await tab.press('Enqueue a job…');
  await tab.page.getByLabel('Authority').selectOption(kind);
  const entries = Object.entries({ Operation: 'work', User: 'u-1', 'Enqueued by': 'start', Chain: 'c-1', ...fields });
  for (const [label, value] of entries) await fillIn(label, value);
  await tab.press('Enqueue');
  await tab.press('Enqueue a child…');
  await fillIn('Operation', 'patient');
  await tab.press('Enqueue');
  await tab.shows('main h1', 'patient');
  const [child, root] = await project.list();
  const authority = { kind, user_id: 'u-1', ...ids };
  expect(child).toMatchObject({ parent_job_id: root.id, original_request_id: 'c-1', authority });
});
