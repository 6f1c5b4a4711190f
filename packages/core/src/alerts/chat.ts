// What each chat tool needs in order to show an alert. A tool is known by the shape of its webhook's URL.
import type { AlertBody } from './alert.ts';
import { markdownText, plainText, slackText, type Words } from './text.ts';

const DISCORD_SUPPRESS_EMBEDS = 1 << 2;

/** Unlike a TextBlock, a RichTextBlock reads no Markdown. */
function teamsMessage(words: Words) {
  const body = [{ type: 'RichTextBlock', inlines: [{ type: 'TextRun', text: plainText(words) }] }];
  const content = { type: 'AdaptiveCard', version: '1.2', body };
  return { type: 'message', attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', content }] };
}

/** All that Google Chat and Mattermost take. */
export const textMessage = (words: Words) => ({ text: markdownText(words) });

/** The documented fields stay wherever the tool ignores them, in case a program's URL has the same shape. */
const TOOLS: { url: RegExp; message(words: Words, alert: AlertBody): object }[] = [
  {
    // Slack makes a link of any URL in `text`, but not in a block of plain text.
    url: /^hooks\.slack(-gov)?\.com\/services\//,
    message: (words, alert) => ({
      ...alert,
      blocks: [{ type: 'section', text: { type: 'plain_text', text: slackText(words), emoji: false } }],
      unfurl_links: false,
      unfurl_media: false,
    }),
  },
  {
    url: /^[^/]+\/api(\/v\d+)?\/webhooks\/\d+\/[\w-]+$/,
    message: (words, alert) => ({
      ...alert,
      content: markdownText(words),
      allowed_mentions: { parse: [] },
      flags: DISCORD_SUPPRESS_EMBEDS,
    }),
  },
  // Discord's imitation of Slack reads `text` as its own Markdown.
  { url: /^(\w+\.)?discord(app)?\.com\/api\/.*\/slack$/, message: textMessage },
  // Google Chat
  { url: /^[^/]+\/v1\/spaces\/[\w-]+\/messages$/, message: textMessage },
  // Teams, through a connector or a workflow
  { url: /^[^/]+\/webhookb2\//, message: teamsMessage },
  {
    url: /\/workflows\/[\w-]+\/triggers\/manual\/paths\/invoke$/,
    message: (words, alert) => ({ ...alert, alert_type: alert.type, ...teamsMessage(words) }),
  },
];

/** What is posted to this URL. It is the alert as it stands, unless the URL is a chat tool's. */
export function messageFor({ hostname, pathname }: URL, alert: AlertBody, words: Words): object {
  const address = hostname + pathname.replace(/\/$/, '');
  return TOOLS.find(({ url }) => url.test(address))?.message(words, alert) ?? alert;
}

/**
 * Mattermost refuses the field `type`. Its URLs look like many a program's, so only its refusal gives it away: a 400, or
 * any error with the header that names its version.
 */
export const isMattermostRefusal = ({ pathname }: URL, response: { status: number; headers: object }) =>
  /\/hooks\/[\w-]+$/.test(pathname) &&
  (response.status === 400 || (response.status > 400 && 'x-version-id' in response.headers));

/** Longer parts are also looked for piece by piece, since an echo may be cut short or escaped in an unknown way. */
const LONG_PART = 16;

/** The parts of an alert URL that no record may repeat. */
export function secretsOfUrl({ hostname, pathname, search, searchParams }: URL): string[] {
  const parts = [...pathname.split('/'), ...search.split(/[?&=]/), ...searchParams.values()];
  const pieces = parts.flatMap((part) => (part.length >= LONG_PART && part.match(/.{4,8}/g)) || []);
  return [...new Set([hostname, pathname + search, pathname, ...parts, ...pieces])];
}
