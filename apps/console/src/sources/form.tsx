import type { SourceObject } from '@sendwell/endpoints/rules/sources/schemas';
import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { SchemeFields } from '../endpoints/scheme-fields.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field } from '../ui/fields.tsx';
import type { FormContent } from '../ui/form.ts';

export function SourceForm({ source }: { source?: SourceObject }) {
  const { scoped, go, href } = useApp();

  async function submit({ values, changes }: FormContent) {
    if (source) await call('PATCH', scoped(`/sources/${source.id}`), { body: changes });
    else {
      const { id } = await call<SourceObject>('POST', scoped('/sources'), { body: values, createsOnly: true });
      go(href(`/sources/${id}`));
    }
    return 'Saved the source';
  }

  return (
    <Dialog title={source ? 'Edit the source' : 'Add a source'} confirm={source ? 'Save' : 'Add'} submit={submit}>
      <Field name="key" label="Key" initial={source?.key} placeholder="stripe" required />
      <Field name="name" label="Name" initial={source?.name} />
      <SchemeFields
        name="scheme"
        stored={source?.scheme ?? 'stripe'}
        first={{ none: 'None: the URL alone is trusted' }}
      />
      <Field
        name="secret"
        label={source ? 'New secret' : 'Secret'}
        hint={
          source
            ? 'Leave it empty to keep the secret. After a change, the old one is accepted for 24 more hours.'
            : "The provider's signing secret. If it shows that only once it has the URL, type any text for now."
        }
      />
    </Dialog>
  );
}
