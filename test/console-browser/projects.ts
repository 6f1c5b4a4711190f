import { newId } from '@sendwell/core/ids';
import { until } from '../support/until.ts';
import { dataOf, filterBy, link, rows, system, tab } from './shared.ts';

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
