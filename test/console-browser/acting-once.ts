import { endpointProject } from '../support/endpoints.ts';
import { until } from '../support/until.ts';
import {
  button,
  confirmTwice,
  dataOf,
  elsewhere,
  fillAll,
  HOURLY,
  newSchedule,
  submit,
  system,
  tab,
  workflowProject,
} from './shared.ts';

const ENTER = { key: 'Enter', code: 'Enter', windowsVirtualKeyCode: 13, text: '\r' };
const SPACE = { key: ' ', code: 'Space', windowsVirtualKeyCode: 32, text: ' ' };

/** A keyboard and a finger whose presses carry their own times, so that a loaded machine cannot stretch the gaps. */
async function hands() {
  const session = await tab.page.context().newCDPSession(tab.page);
  let timestamp = Date.now() / 1000;
  return {
    async key(key, afterMs) {
      timestamp += afterMs / 1000;
      for (const type of ['keyDown', 'keyUp'])
        await session.send('Input.dispatchKeyEvent', { type, timestamp, ...key });
    },
    async tap({ x, y }, afterMs) {
      timestamp += afterMs / 1000;
      await session.send('Input.dispatchTouchEvent', { type: 'touchStart', timestamp, touchPoints: [{ x, y }] });
      await session.send('Input.dispatchTouchEvent', { type: 'touchEnd', timestamp, touchPoints: [] });
    },
  };
}

async function centreOf(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
}

const focused = () => tab.page.evaluate(() => document.activeElement.textContent);

describe('a press that comes twice', () => {
  test.each([
    ['Enter', ({ key }, afterMs) => key(ENTER, afterMs)],
    ['Space', ({ key }, afterMs) => key(SPACE, afterMs)],
    ['a tap', ({ tap }, afterMs, place) => tap(place, afterMs)],
  ])('acts once with %s, and again after a pause', async (_name, press) => {
    const project = await system.project();
    await tab.visit(project, `/schedules/${(await newSchedule(project, 'once')).id}`);
    await button('Run now').focus();
    await tab.page.evaluate(() => {
      globalThis.presses = 0;
      document.activeElement.addEventListener('click', () => globalThis.presses++);
      addEventListener('click', () => (globalThis.isReleased = true), true);
    });
    const [input, place] = [await hands(), await centreOf(button('Run now'))];
    for (const [afterMs, presses] of [
      [0, 1],
      [450, 1],
      [1000, 2],
    ]) {
      await press(input, afterMs, place);
      await tab.page.waitForFunction(() => globalThis.isReleased && delete globalThis.isReleased);
      expect(await tab.page.evaluate(() => globalThis.presses)).toBe(presses);
    }
  });

  test("does not close a new project's key", async () => {
    await tab.visit(await system.project(), '/projects');
    await tab.press('New project…');
    await fillAll({ Name: 'Entered twice' });
    const { key } = await hands();
    await key(ENTER, 0);
    await tab.shows('dialog', 'Copy the API key');
    await key(ENTER, 250);
    expect(await tab.page.locator('dialog[open]').count()).toBe(1);
  });

  test('does not tick what a dialog puts under the finger', async () => {
    const project = await endpointProject(system);
    await tab.visit(project, `/projects/${project.id}`);
    const [place, { tap }] = [await centreOf(button('New key…')), await hands()];
    await tap(place, 0);
    const box = tab.page.getByRole('checkbox').first();
    const wasTicked = await box.isChecked();
    await box.evaluate((each, { x, y }) => {
      Object.assign(each.style, { position: 'fixed', left: `${x - 6}px`, top: `${y - 6}px` });
      addEventListener('click', () => (globalThis.isReleased = true), true);
    }, place);
    await tap(place, 400);
    await tab.page.waitForFunction(() => globalThis.isReleased);
    expect(await box.isChecked()).toBe(wasTicked);
  });
});

test('a run gets an event once, though the response to the first press was lost', async () => {
  const { project, serve, trigger } = await workflowProject();
  const name = await trigger(serve((context) => context.waitForEvent('wait', 'approved')));
  const route = `/admin/api/projects/${project.id}/runs`;
  const [{ id }] = (await dataOf(system.admin.get(`${route}?name=${name}`))).items;
  await until(async () => (await dataOf(system.admin.get(`${route}/${id}`))).waits_for[0]?.event_id);
  await tab.visit(project, `/runs/${id}`);
  await tab.press('Notify…');
  await confirmTwice('**/notify', 'Notify');
  await tab.shows('body', 'The run has got the event');
});

test('a key or a name that is in use is refused', async () => {
  const project = await endpointProject(system);
  await project.endpoint({ url: `${elsewhere.url}/theirs`, key: 'acme' });
  await project.put('/v1/event-types/invoice.paid', { description: 'First' }).expect(200);
  await tab.visit(project, '/endpoints');
  await submit('Add an endpoint…', { URL: elsewhere.url, Key: 'acme' }, 'Add', 'Key: Another endpoint has it');
  await tab.visit(project, '/settings');
  await submit('Describe a type…', { Name: 'invoice.paid', Description: 'Second' }, 'Save', 'Name: It is described');
  expect((await project.read('/endpoints')).items).toMatchObject([{ url: `${elsewhere.url}/theirs` }]);
  expect(await project.read('/event-types/invoice.paid')).toMatchObject({ description: 'First' });
});

test('of the calls that may only create, one wins, and a call without the header still replaces', async () => {
  const project = await endpointProject(system);
  const { url } = elsewhere;
  for (const write of [
    () => project.post('/v1/endpoints', { key: 'k', url }),
    () => project.post('/v1/schedules', { key: 'k', name: 'n', timing: HOURLY, request: { url } }),
    () => project.put('/v1/event-types/k', {}),
  ]) {
    const responses = await Promise.all([1, 2, 3, 4].map(() => write().set('If-None-Match', '*')));
    expect(responses.map(({ body }) => body.error?.code ?? 'created').sort()).toEqual([
      'created',
      ...Array(3).fill('precondition_failed'),
    ]);
    await write().expect(200);
  }
  const repeated = () =>
    project.post('/v1/endpoints', { key: 'again', url }).set({ 'If-None-Match': '*', 'Idempotency-Key': 'one' });
  await repeated().expect(201);
  await repeated().expect(201);
});

test('a second rotation warns that it drops a secret, and the harmless button has the focus', async () => {
  const project = await endpointProject(system);
  const warning = 'stops working at once';
  await tab.visit(project, `/endpoints/${(await project.endpoint({ url: elsewhere.url })).id}`);
  await tab.press('Secret…');
  expect(await focused()).toBe('Close');
  await tab.press('Replace the secret…');
  expect(await tab.shows('dialog', 'For 24 hours')).not.toContain(warning);
  expect(await focused()).toBe('Close');
  await tab.press('Replace');
  await tab.shows('dialog', 'The secret before it');
  await tab.press('Replace the secret…');
  await tab.shows('dialog', warning);

  await project.post('/v1/signing-secrets/rotate', { secret: 'webhook' }).expect(200);
  await tab.visit(project, '/settings');
  await button('Rotate…').first().click();
  await tab.shows('dialog', warning);
});
