import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { Dialog } from './dialog.tsx';
import { JsonField } from './fields.tsx';
import type { FormContent } from './form.ts';
import { plural } from './format.ts';
import { renameProblems } from './problems.ts';

interface Props {
  path: string;
  /** The field of the body that holds the items. */
  field: string;
  noun: string;
  /** The route of the API that takes the same items. */
  like: string;
  example: object;
  note?: string;
}

type Result = { deduplicated?: boolean; deduped?: boolean };

/** Sends pasted items in one call. A problem names its item, counting from 1. */
export function BatchDialog({ path, field, noun, like, example, note }: Props) {
  const { scoped } = useApp();
  const itemOf = (place: string) =>
    place.replace(new RegExp(`^${field}\\.(\\d+)\\.?(.*)`), (_, index: string, rest: string) =>
      [`${field}.item ${Number(index) + 1}`, rest].filter(Boolean).join(', '),
    );

  async function submit({ values }: FormContent) {
    const pasted = values[field];
    const body = Array.isArray(pasted) ? { [field]: pasted } : pasted;
    const data = await call<Result[] | { items: Result[] }>('POST', scoped(path), { body }).catch(
      renameProblems(itemOf),
    );
    const results = Array.isArray(data) ? data : data.items;
    const repeats = results.filter((each) => each.deduplicated ?? each.deduped).length;
    return `Accepted ${plural(results.length, noun)}${repeats ? `, including ${plural(repeats, 'duplicate')}` : ''}`;
  }

  return (
    <Dialog title={`Send a batch of ${noun}s`} confirm="Send" wide submit={submit}>
      <p>
        Paste a JSON list of up to 1,000 {noun}s, as <code>POST {like}</code> takes them. If one is refused, none is
        accepted. {note}
      </p>
      <JsonField name={field} label="Batch" rows={10} placeholder={JSON.stringify([example], null, 2)} required />
    </Dialog>
  );
}
