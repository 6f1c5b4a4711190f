import { ALERTS } from '@sendwell/core/alerts/built-in';
import { messageFor } from '@sendwell/core/alerts/chat';
import { wordsOf } from '@sendwell/core/alerts/text';
import { raiseAlerts } from '@sendwell/store/engine/raise-alerts';
import { alertingProject } from '../support/alerts.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => void (system = await startSystem()));
afterAll(() => system.close());

const MATTERMOST = '/chat/hooks/u2x8rkfugj8zbqby9pw3huqnyc';
const HOSTILE = '`@channel <!here> <users/all> [pay](https://evil.test) **now**\n# big';
const refuse = (status, message) => ({ status, body: JSON.stringify({ message }) });
const outsideCode = (text) => text.replace(/`[^`\n]+`/g, '');

/** Each tool's path, and what it does with a body: it refuses it, or shows some text, of which a part is read as markup. */
const TOOLS = {
  Discord: [
    '/api/webhooks/123456789012345678/token-of-the-hook',
    ({ content }) =>
      content?.length <= 2000
        ? { shown: content, markup: outsideCode(content) }
        : refuse(400, 'Cannot send an empty message'),
  ],
  'Google Chat': [
    '/v1/spaces/AAAA/messages?key=k&token=t',
    ({ text, ...others }) =>
      Object.keys(others).length > 0 ? refuse(400, 'Cannot find field') : { shown: text, markup: outsideCode(text) },
  ],
  Mattermost: [
    MATTERMOST,
    ({ text, type = 'custom_' }) =>
      type.startsWith('custom_') ? { shown: text, markup: outsideCode(text) } : refuse(400, 'Invalid type'),
  ],
  Teams: [
    '/powerautomate/automations/direct/workflows/0a33/triggers/manual/paths/invoke?sig=s',
    ({ type, attachments }) => {
      const block = type === 'message' && attachments?.[0].content.body[0];
      return block?.type === 'RichTextBlock' ? { shown: block.inlines[0].text, markup: '' } : { status: 202 };
    },
  ],
};

test.concurrent.each(Object.keys(TOOLS))("%s shows an alert, and a tenant's text stays text", async (name) => {
  const [path, read] = TOOLS[name];
  const posts = [];
  const respond = ({ text }) => {
    const result = read(JSON.parse(text));
    return result.shown ? posts.push(result) && 200 : result;
  };
  const { project } = await alertingProject(system, { path, respond });
  const facts = { name: HOSTILE.padEnd(512, '😀'), tenant: HOSTILE.padEnd(512, '_'), reason: HOSTILE.repeat(50) };
  await raiseAlerts(
    system.api.store.db,
    [...'abcde'].map((subject) => ({
      project_id: project.id,
      type: 'endpoint.disabled',
      subject,
      facts: { ...facts, name: facts.name.toWellFormed(), endpoint_id: subject },
    })),
  );
  const { shown, markup } = await until(() => posts[0]);
  expect(shown).toMatch(/5 endpoints were disabled.*channel/);
  expect(shown).not.toMatch(/[<>\n]|@channel|:\/\//);
  expect(markup).not.toMatch(/[`@*[]|evil/);
});

test.concurrent.each([MATTERMOST, TOOLS.Discord[0]])('a program at %s still gets the documented JSON', async (path) => {
  const { project, told } = await alertingProject(system, { path });
  await project.post('/v1/alerts/test').expect(201);
  await until(async () => (await project.get('/v1/alerts')).body.data.recent[0].status === 'succeeded');
  const text = 'Sendwell, project test: This is a test. Alerts will arrive here.';
  expect(told()).toMatchObject([{ type: 'test', text, project_id: project.id, count: 1 }]);
});

test.each([
  ['https://discord.com/api/webhooks/1/a-b_c?wait=true', 'content'],
  ['https://canary.discordapp.com/api/v10/webhooks/1/abc', 'allowed_mentions'],
  ['https://discord.com/api/webhooks/1/abc/slack', 'only text'],
  ['https://chat.googleapis.com/v1/spaces/AAAA-b/messages?key=k&token=t', 'only text'],
  ['https://hooks.slack.com/services/T0/B0/x', 'blocks'],
  ['https://acme.webhook.office.com/webhookb2/a@b/IncomingWebhook/c/d', 'attachments'],
  ['https://prod-1.westeurope.logic.azure.com:443/workflows/0a/triggers/manual/paths/invoke?sig=s', 'attachments'],
  ['https://hooks.slack.com/triggers/T0/1/x', 'no change'],
  ['https://example.com/hooks.slack.com/services/x', 'no change'],
  ['https://example.com/api/webhooks/sendwell', 'no change'],
  ['https://example.com/v1/messages', 'no change'],
])('the message for %s has %s', (url, expected) => {
  const alert = { type: 'test', project_id: 'prj_1', count: 1, text: 'stored' };
  const message = messageFor(new URL(url), alert, wordsOf(ALERTS, alert));
  if (expected === 'no change') expect(message).toBe(alert);
  else if (expected === 'only text') expect(Object.keys(message)).toEqual(['text']);
  else expect(message).toHaveProperty(expected);
});

test("the longest summary fits in Discord's 2,000 characters", () => {
  const long = '@'.repeat(512);
  const subjects = Array(100).fill({ count: 1, endpoint: { key: long, tenant: long, host: 'h'.repeat(253) } });
  const alert = { type: 'destination.down', project_name: long, subjects, subject_count: 20_000 };
  expect(
    messageFor(new URL('https://discord.com/api/webhooks/1/a'), alert, wordsOf(ALERTS, alert)).content.length,
  ).toBeLessThanOrEqual(2000);
});

test.concurrent("a failed test gives the receiver's reason, without any echo of the URL", async () => {
  const [token, key] = ['Zq81mXw0PdL4uT7vHs2KbN9c', 'p4ss/w0rd+=='];
  const echoes = (url) => [
    url,
    encodeURIComponent(url),
    url.replaceAll('/', '&#x2F;'),
    key,
    `${token.slice(0, 16)}...`,
  ];
  const respond = ({ url }) => ({ status: 403, body: `The channel is archived: ${echoes(url).join(' ')}` });
  const { project } = await alertingProject(system, { path: `/in/${token}?key=${encodeURIComponent(key)}`, respond });
  const { id } = (await project.post('/v1/alerts/test').expect(201)).body.data;
  const attempt = await until(async () => (await project.get(`/v1/deliveries/${id}`)).body.data.attempts[0]);
  expect(attempt.response_excerpt).toContain('The channel is archived');
  expect((await project.get('/v1/alerts')).body.data.recent[0].response_excerpt).toBe(attempt.response_excerpt);
  expect(JSON.stringify([attempt, system.logs])).not.toMatch(/Zq81|PdL4|p4ss|w0rd/);
});
