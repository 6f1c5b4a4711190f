import { type Policy, signedHeaders } from './policy.ts';
import { requestPolicy } from './request.ts';

/** An alert is sent like a request, to the URL that its project has at the time of the attempt. */
export const alertPolicy: Policy = {
  excerptBytes: 0,
  hasSecretUrl: true,

  prepare(decrypted, now) {
    const { secrets, payload } = decrypted;
    if (!secrets.alert_url) return { reason: 'undeliverable', message: 'The alert URL was removed' };
    const { origin, pathname, search } = new URL(secrets.alert_url);
    const headers = signedHeaders(decrypted, payload.body, now);
    return { url: origin + pathname + search, method: 'POST', headers, body: payload.body };
  },

  judge: (response, decrypted) => requestPolicy.judge(response, decrypted),
};
