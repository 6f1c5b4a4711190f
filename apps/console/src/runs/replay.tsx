import { useState } from 'preact/hooks';
import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { OverrideFields } from '../qstash/message-form.tsx';
import { DialogButton } from '../ui/buttons.tsx';
import { DeleteDialog } from '../ui/delete-dialog.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Select } from '../ui/fields.tsx';
import type { FormContent } from '../ui/form.ts';
import { DEAD_RUNS, REPLAY_FROM, type RunSummary } from './model.ts';

type Props = { run: RunSummary };

const HINTS: Record<string, string> = {
  resume: 'A new run keeps the finished steps, and goes on with the others.',
  restart: 'A new run takes the same payload, and runs every step again.',
};

/** The fields of a replay, and the API's word for the way that is chosen. */
export function useReplayFields() {
  const [action, setAction] = useState('resume');
  const fields = (
    <>
      <Select label="Start" options={REPLAY_FROM} hint={HINTS[action]} onChange={setAction} />
      <OverrideFields />
    </>
  );
  return { action, fields };
}

function Replay({ run }: Props) {
  const { scoped, go, href } = useApp();
  const { action, fields } = useReplayFields();
  async function submit({ values: options }: FormContent): Promise<string> {
    const path = scoped(`/runs/${run.id}/${action}`);
    const next = await call<Pick<RunSummary, 'id' | 'name'>>('POST', path, { body: { options } });
    go(href(`/runs/${next.id}`));
    return `Replayed as ${next.name}`;
  }
  return (
    <Dialog title="Replay this run?" confirm="Replay" submit={submit}>
      {fields}
    </Dialog>
  );
}

export const LOSES_REPLAY = 'can never be replayed or resumed, from the failed step or from the start';

/** What can be done with a failed run that is still a dead letter. */
export function DeadRunActions({ run, primary }: Props & { primary?: boolean }) {
  if (!run.in_dlq) return null;
  const deletion = (
    <DeleteDialog name={`the dead letter of ${run.name}`} path={`${DEAD_RUNS}/${run.id}`}>
      The run then {LOSES_REPLAY}. It stays in the history as a failed run.
    </DeleteDialog>
  );
  return (
    <>
      <DialogButton dialog={deletion}>Delete…</DialogButton>
      <DialogButton primary={primary} dialog={<Replay run={run} />}>
        Replay…
      </DialogButton>
    </>
  );
}
