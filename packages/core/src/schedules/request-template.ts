import { REDACTED } from '../delivery/excerpt.ts';
import { DEFAULTS } from '../delivery/factory.ts';
import { findHeader } from '../delivery/headers.ts';
import { takesBody } from '../delivery/model.ts';
import { invalid } from '../errors.ts';
import { collecting, type ReportProblem } from '../problems.ts';
import type { RequestInput } from '../requests/input.ts';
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

/** An endpoint, named by its id, counts as an origin of its own. */
const originOf = ({ url, endpoint }: Pick<Given, 'url' | 'endpoint'>) => endpoint ?? URL.parse(url ?? '')?.origin;

/** Header values can be kept without being seen, so they must never follow a schedule to another origin. */
function restoreHeaders(template: RequestTemplate, stored: RequestTemplate | undefined, report: ReportProblem) {
  const restore = (name: string) => {
    const value = findHeader(stored?.headers ?? {}, name.toLowerCase())?.[1];
    if (value === undefined) report(`headers.${name}`, `There is no stored value for ${REDACTED} to keep`);
    else if (originOf(stored!) !== originOf(template)) {
      report(`headers.${name}`, 'The URL has a new origin, so the stored value is not kept: give it again');
    }
    return value ?? '';
  };
  return Object.fromEntries(
    Object.entries(template.headers ?? {}).map(([name, value]) => [name, value === REDACTED ? restore(name) : value]),
  );
}

/** Builds the template that replaces `stored`, if there is one. */
export function requestTemplate({ retry, ...given }: Given, stored?: RequestTemplate): RequestTemplate {
  return collecting((reportAt) => {
    const report: ReportProblem = (field, problem) => reportAt(`request.${field}`, problem);
    const template = Object.fromEntries(Object.entries(given).filter(([, value]) => value != null)) as RequestTemplate;
    if (retry != null) {
      template.max_attempts ??= retry + 1;
      if (template.max_attempts !== retry + 1) report('retry', 'Differs from max_attempts - 1: give only one');
    }
    return { ...template, headers: restoreHeaders(template, stored, report) };
  });
}

/** The stored request with a patch laid over it. Stored fields that conflict with the patch are removed. */
export function patchedRequest(stored: RequestTemplate, patch: Given): Given {
  const kept: Given = { ...stored };
  const isAddressed = (patch.url ?? patch.endpoint) != null;
  const { url, endpoint } = isAddressed ? patch : stored;
  kept[endpoint ? 'queue' : 'path'] = undefined;
  const hasBody = (patch.body ?? patch.raw_body ?? patch.raw_body_base64) != null;
  if (hasBody || !takesBody(patch.method)) {
    kept.body = kept.raw_body = kept.raw_body_base64 = undefined;
  }
  if (patch.retry !== undefined) kept.max_attempts = undefined;
  // A URL that cannot be read has no origin, and gets its own error later.
  const moves = (originOf({ url, endpoint }) ?? originOf(stored)) !== originOf(stored);
  if (moves && patch.headers === undefined && Object.keys(stored.headers ?? {}).length > 0) {
    throw invalid({
      'request.headers': [
        'The URL has a new origin, so the stored headers are not kept: give them again, or clear them with {}',
      ],
    });
  }
  return { ...kept, ...patch, url, endpoint };
}
