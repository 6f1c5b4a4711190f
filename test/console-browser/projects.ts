import { newId } from '@sendwell/core/ids';
import { readVersion } from '@sendwell/runtime/version';
import { until } from '../support/until.ts';
import { dataOf, elsewhere, filterBy, link, rows, submit, system, tab } from './shared.ts';

const chosen = (name) => until(async () => (await tab.page.locator('.project option:checked').innerText()) === name);

test('an old project among 20,000 is found by name or id, and is remembered', async () => {
  const create = (name) => dataOf(system.admin.post('/v1/admin/projects', { name }).expect(201));
  const [first, second] = [await create('Ältere (shop)'), await create('Older too')];
  const ids = Array.from({ length: 20_000 }, () => newId('prj', Date.now() + 1000));
  await system.sql("INSERT INTO project (id, name, secrets) SELECT unnest($1::text[]), 'filler', ''", [ids]);
  try {
    await tab.page.goto(`${system.url}/admin`);
    await link('Search all projects').click();
    await filterBy('Name or id', 'ältere (');
    await link(first.name).click();
    await chosen(first.name);
    await tab.page.goto(`${system.url}/admin/flow`);
    await tab.page.waitForURL(`**/flow?project=${first.id}`);
    await tab.press('Set up a queue…');
    await tab.shows('dialog', `In the project ${first.name}`);
    await tab.press('Close');

    await tab.fill('Find by id', second.id);
    await tab.page.keyboard.press('Enter');
    await chosen(second.name);
    await link('Search all projects').click();
    await filterBy('Name or id', first.id);
    await link(first.name).waitFor();
    expect(await rows().count()).toBe(1);
  } finally {
    await system.sql('DELETE FROM project WHERE id = ANY ($1)', [ids]);
  }
});

test('a key is made with an expiry, shows its last use, and leads to what it has sent', async () => {
  const project = await system.project();
  const used = await system.key(project, ['send'], 'Shop');
  await used
    .post('/v1/requests', { url: elsewhere.url, delay: '1h' })
    .set('traceparent', `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`)
    .expect(201);
  await project.send({ url: elsewhere.url, delay: '1h' });

  await tab.visit(project, `/projects/${project.id}`);
  await submit('New key…', { Name: 'Contractor', Expires: '2100-01-31T09:00' }, 'Create', 'Copy the API key');
  const { items } = await dataOf(system.admin.get(`/v1/admin/projects/${project.id}/keys`));
  expect(items[0]).toMatchObject({ name: 'Contractor', expires_at: new Date('2100-01-31T09:00').toISOString() });
  await system.sql('UPDATE api_key SET expires_at = now() WHERE id = $1', [items[0].id]);

  await tab.visit(project, `/projects/${project.id}`);
  await tab.shows('main tbody tr:has-text("Contractor")', 'Expired', 'Never');
  await tab.shows('.version', `Sendwell ${readVersion()}`);
  await link('Shop').click();
  await tab.shows('main', used.keyId);
  await until(async () => (await rows().count()) === 1);
  await rows().getByRole('link').first().click();
  await tab.shows('main', used.keyId, 'a'.repeat(32));
});
