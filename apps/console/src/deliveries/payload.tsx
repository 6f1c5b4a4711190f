import type { payloadObject } from '@sendwell/core/requests/objects';
import { useMemo, useState } from 'preact/hooks';
import { call, parseJson, type Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { ActionButton } from '../ui/buttons.tsx';
import { plural } from '../ui/format.ts';
import { Card } from '../ui/layout.tsx';

type Payload = Shape<typeof payloadObject>;

function orUndefined(read: () => string): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** `text` is undefined unless the body is UTF-8, and `indented` unless it is also JSON. */
function decode({ body_base64 }: Payload) {
  const bytes = Uint8Array.from(atob(body_base64), (char) => char.charCodeAt(0));
  const text = orUndefined(() => new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  return { size: bytes.length, text, indented: text && orUndefined(() => JSON.stringify(parseJson(text), null, 2)) };
}

function Body({ id, payload }: { id: string; payload: Payload }) {
  const { size, text, indented } = useMemo(() => decode(payload), [payload]);
  const [isIndented, setIndented] = useState(true);
  if (size === 0) return <p class="card-row muted">This request has no body.</p>;
  return (
    <>
      {text !== undefined && (
        <pre tabIndex={0} aria-label="Body">
          {(isIndented && indented) || text}
        </pre>
      )}
      <div class="card-row">
        <span class="muted">
          {plural(size, 'byte')}
          {text === undefined && ', which are not UTF-8 text'}
        </span>
        {indented && (
          <label class="check">
            <input type="checkbox" checked={isIndented} onChange={() => setIndented(!isIndented)} /> Indent
          </label>
        )}
        <a href={`data:application/octet-stream;base64,${payload.body_base64}`} download={id}>
          Download
        </a>
      </div>
    </>
  );
}

/** Reads the body only when asked, and only once, because each read is listed in the audit. */
export function PayloadCard({ id }: { id: string }) {
  const { scoped } = useApp();
  const [payload, setPayload] = useState<Payload>();
  const read = () => call<Payload>('GET', scoped(`/requests/${id}/payload`)).then(setPayload);
  return (
    <Card title="Payload">
      {payload ? (
        <Body id={id} payload={payload} />
      ) : (
        <div class="card-row">
          <span class="muted">The audit will list that you read it.</span>
          <ActionButton scope="payloads" action={read}>
            Show payload
          </ActionButton>
        </div>
      )}
    </Card>
  );
}
