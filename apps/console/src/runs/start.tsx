import { useApp } from '../app/context.ts';
import { MessageFields, type MessageForm, sendForm } from '../qstash/message-form.tsx';
import { BatchDialog } from '../ui/batch-dialog.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field } from '../ui/fields.tsx';
import type { FormContent } from '../ui/form.ts';

type Started = { workflowRunId: string; deduplicated?: true };

export function StartRun() {
  const { scoped, go, href } = useApp();
  async function submit({ values }: FormContent<MessageForm>) {
    const [{ workflowRunId: name, deduplicated }] = await sendForm<[Started]>(
      'POST',
      scoped('/qstash/trigger'),
      values,
    );
    go(href('/runs', { name }));
    return deduplicated ? `${name} is already running, so nothing was started` : `Started ${name}`;
  }
  return (
    <Dialog title="Start a run" confirm="Start" wide submit={submit}>
      <MessageFields isRun>
        <Field name="upstash-workflow-runid" label="Run id" placeholder="Optional, for your code" />
      </MessageFields>
    </Dialog>
  );
}

const EXAMPLE = { destination: 'https://example.com/workflow', body: '{"order": 42}' };

export const StartRuns = () => (
  <BatchDialog path="/qstash/batch/trigger" field="items" noun="run" like="/v2/batch/trigger" example={EXAMPLE} />
);
