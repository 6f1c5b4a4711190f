import { KB } from '../bytes.ts';
import { type Policy, type PreparedRequest, signedHeaders, undeliverable } from '../delivery/policy.ts';
import { requestPolicy } from '../requests/policy.ts';
import type { AlertBody } from './alert.ts';
import { isMattermostRefusal, messageFor, secretsOfUrl, textMessage } from './chat.ts';
import type { AlertDefinitions } from './definition.ts';
import { unescapedText, wordsOf } from './text.ts';

/** An alert is sent like a request, to the URL that its project has at the time of the attempt and in that URL's format. */
export const alertPolicy = (definitions: AlertDefinitions): Policy => ({
  excerptBytes: KB,
  hasSecretUrl: true,

  prepare(decrypted, now) {
    const { secrets, payload } = decrypted;
    if (!secrets.alert_url) return undeliverable('The alert URL was removed');
    const url = new URL(secrets.alert_url);
    const alert = JSON.parse(payload.body.toString()) as AlertBody;
    const words = wordsOf(definitions, alert);
    const signed = (message: object) => {
      const body = Buffer.from(JSON.stringify(message));
      return { body, headers: signedHeaders(decrypted, body, now) };
    };
    const send: PreparedRequest = {
      url: url.origin + url.pathname + url.search,
      method: 'POST',
      ...signed(messageFor(url, alert, words)),
      secrets: secretsOfUrl(url),
      async exchange(outgoing, sender) {
        const exchange = await sender.send(outgoing);
        if (!exchange.response || !isMattermostRefusal(url, exchange.response)) return exchange;
        const { body, headers } = signed(textMessage(words));
        Object.assign(outgoing.headers, headers);
        return sender.send({ ...outgoing, body });
      },
    };
    return { send };
  },

  judge: (response, decrypted) => requestPolicy.judge(response, decrypted),

  describe({ body }) {
    const { mrkdwn: _, ...alert } = JSON.parse(body.toString()) as AlertBody & { mrkdwn?: boolean };
    return { alert: { ...alert, text: unescapedText(wordsOf(definitions, alert)) } };
  },
});
