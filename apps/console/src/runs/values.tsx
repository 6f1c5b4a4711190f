import { startOf } from '@sendwell/qstash/workflow/protocol/shorten';
import { useState } from 'preact/hooks';
import { count } from '../ui/format.ts';

/** A result may hold megabytes, and a run thousands of them. */
const SHOWN_AT_FIRST = 2000;

export function Text({ label, text }: { label: string; text: string | undefined }) {
  const [isWhole, setWhole] = useState(false);
  if (!text) return null;
  const isLong = text.length > SHOWN_AT_FIRST;
  return (
    <>
      <pre tabIndex={0} aria-label={label}>
        {isLong && !isWhole ? `${text.slice(0, SHOWN_AT_FIRST)}…` : text}
      </pre>
      {isLong && (
        <p>
          <button type="button" onClick={() => setWhole(!isWhole)}>
            {isWhole ? 'Show less' : `Show all ${count(text.length)} characters`}
          </button>
        </p>
      )}
    </>
  );
}

function fieldsOf(json: string): { message?: unknown; stack?: unknown } {
  try {
    return { ...(JSON.parse(json) as object) };
  } catch {
    // The excerpt of an earlier attempt breaks off anywhere.
    return { message: startOf(json, 'message'), stack: startOf(json, 'stack') };
  }
}

/** The SDK answers with the thrown error as JSON. `text` is its stack, which begins with the message, or any other body. */
export function readError(body = ''): { message?: string; text: string } {
  const { message, stack } = fieldsOf(body);
  if (typeof message !== 'string') return { text: body };
  return { message, text: typeof stack === 'string' && stack.includes(message) ? stack : message };
}
