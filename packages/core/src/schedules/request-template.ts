import { REDACTED } from '../delivery/excerpt.ts';
import { DEFAULTS } from '../delivery/factory.ts';
import { takesBody } from '../delivery/model.ts';
import { StoredCredentials } from '../delivery/stored-credentials.ts';
import { collecting, type ReportProblem } from '../problems.ts';
import { requireMayRedirect } from '../projects/redirects.ts';
import type { Scope } from '../projects/scopes.ts';
import type { RequestInput } from '../requests/input.ts';
import { redactedHeaders } from '../requests/objects.ts';
import { parseDuration } from '../time.ts';
import type { SchedulePatch } from './schemas.ts';

/** A request as the caller gave it, less its nulls, and with `retry` turned into `max_attempts`. */
export type RequestTemplate = { [Field in keyof RequestInput]: NonNullable<RequestInput[Field]> } & {
  expires_after?: number | string;
};

type Given = NonNullable<SchedulePatch['request']>;

export const retryOf = ({ max_attempts = DEFAULTS.max_attempts }: { max_attempts?: number }) => max_attempts - 1;

/** When the run that is planned for `at` expires. */
export const expiryOf = ({ expires_after }: RequestTemplate, at: number) =>
  expires_after === undefined ? undefined : at + parseDuration(expires_after)!;

/** A URL that cannot be read is no address, and gets its own error later. */
const addressOf = ({ url, endpoint }: Given) => endpoint ?? URL.parse(url ?? '')?.href;

const credentialsOf = (stored: RequestTemplate | undefined, next: Given, report: ReportProblem) =>
  new StoredCredentials(stored && addressOf(stored), addressOf(next), (field, problem) =>
    report(`request.${field}`, problem),
  );

/** Builds the template that replaces `stored`, if there is one. */
export function requestTemplate(
  { retry, ...given }: Given,
  scopes: readonly Scope[],
  stored?: RequestTemplate,
): RequestTemplate {
  const template = Object.fromEntries(Object.entries(given).filter(([, value]) => value != null)) as RequestTemplate;
  const headers = collecting((report) => {
    if (retry != null) {
      template.max_attempts ??= retry + 1;
      if (template.max_attempts !== retry + 1) report('request.retry', 'Differs from max_attempts - 1: give only one');
    }
    return credentialsOf(stored, template, report).restoreHeaders('headers', template.headers ?? {}, stored?.headers);
  });
  // On a host that many share, another path may be somebody else's.
  if (stored && addressOf(stored) !== addressOf(template) && Object.values(template.headers ?? {}).includes(REDACTED))
    requireMayRedirect(scopes, 'payloads', "Keeping a schedule's headers for another URL");
  return { ...template, headers };
}

/** The stored request with a patch laid over it. Stored fields that conflict with the patch are removed. */
export function patchedRequest(stored: RequestTemplate, patch: Given): Given {
  const kept: Given = { ...stored, headers: redactedHeaders(Object.keys(stored.headers ?? {})) };
  const isAddressed = (patch.url ?? patch.endpoint) != null;
  const { url, endpoint } = isAddressed ? patch : stored;
  kept[endpoint ? 'queue' : 'path'] = undefined;
  const hasBody = (patch.body ?? patch.raw_body ?? patch.raw_body_base64) != null;
  if (hasBody || !takesBody(patch.method)) {
    kept.body = kept.raw_body = kept.raw_body_base64 = undefined;
  }
  if (patch.retry !== undefined) kept.max_attempts = undefined;
  if (patch.headers === undefined)
    collecting((report) => credentialsOf(stored, { url, endpoint }, report).keep('headers', stored.headers));
  return { ...kept, ...patch, url, endpoint };
}
