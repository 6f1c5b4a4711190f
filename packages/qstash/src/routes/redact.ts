import { allows, CONTENT_SCOPES, type Scope } from '@sendwell/core/projects/scopes';
import { headersFor, REDACTED } from '../protocol/redaction.ts';

/** The fields in which the protocol shows what a message, a log entry or a schedule holds. */
interface Content {
  header: Record<string, string[]>;
  body?: string;
  bodyBase64?: string;
  responseBody?: string;
}

/**
 * Bodies need `manage` or `payloads`, and header values need `manage`. Unlike `Upstash-Redact-Fields`, this leaves no
 * hash behind, since a short secret can be guessed from its hash.
 */
export function redactContent<View extends Content>(view: View, scopes: readonly Scope[]): View {
  const header = headersFor(scopes, view.header);
  if (allows(scopes, CONTENT_SCOPES)) return { ...view, header };
  const { body, bodyBase64, responseBody } = view;
  return {
    ...view,
    header,
    body: body && REDACTED,
    bodyBase64: bodyBase64 && REDACTED,
    responseBody: responseBody && REDACTED,
  };
}
