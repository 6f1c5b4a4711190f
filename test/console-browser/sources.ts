import { endpointProject } from '../support/endpoints.ts';
import { fromStripe, SECRET, stripeEventOf } from '../support/sources.ts';
import { fillIn, system, tab } from './shared.ts';

test('an operator adds a source and its endpoint, and sees what came in and what was refused', async () => {
  const [project, receiver] = [await endpointProject(system), await system.receiver()];
  await tab.visit(project, '/sources');
  await tab.press('Add a source…');
  await fillIn('Key', 'payments');
  await fillIn('Secret', SECRET);
  await tab.press('Add');
  await tab.shows('main', 'Nowhere yet');
  const { url } = await project.read('/sources/payments');
  expect(await tab.page.getByRole('textbox', { name: 'The URL to give' }).inputValue()).toBe(url);
  await fetch(url, { method: 'POST', ...fromStripe({ id: 'evt_1' }) });
  await fetch(url, { method: 'POST', ...fromStripe({}, { secret: 'wrong' }) });
  await tab.showsOnceSent('main', 'invoice.paid', 'It has refused 1 call', 'does not match the secret');

  await tab.press('Add an endpoint…');
  await fillIn('URL', receiver.url);
  await tab.press('Add');
  await tab.shows('dialog', 'The endpoint is ready');
  await tab.press('Close');
  await tab.press('Send them now');
  expect(stripeEventOf((await receiver.received())[0]).id).toBe('evt_1');
});

test('the alert about a source that refuses every call leads to that source', async () => {
  const [project, chat] = [await endpointProject(system), await system.receiver()];
  await project.put('/v1/alerts', { url: chat.url }).expect(200);
  await project.post('/v1/sources', { key: 'payments', scheme: 'stripe', secret: SECRET }).expect(201);
  const { url } = await project.read('/sources/payments');
  for (let calls = 0; calls < 3; calls++) await fetch(url, { method: 'POST', ...fromStripe({}, { secret: 'wrong' }) });
  await chat.received();
  await tab.visit(project, '/alerts');
  await tab.page.getByRole('link', { name: 'source.refusing' }).click();
  await tab.page.getByRole('link', { name: 'The source' }).click();
  await tab.shows('main', 'It has refused 3 calls');
});
