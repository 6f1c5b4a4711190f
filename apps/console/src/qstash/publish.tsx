import { useApp } from '../app/context.ts';
import { BatchDialog } from '../ui/batch-dialog.tsx';
import { Dialog } from '../ui/dialog.tsx';
import type { FormContent } from '../ui/form.ts';
import { plural } from '../ui/format.ts';
import { MessageFields, type MessageForm, sendForm } from './message-form.tsx';

type Published = { messageId: string; deduplicated?: true };

export function PublishMessage() {
  const { scoped, go, href } = useApp();
  async function submit({ values }: FormContent<MessageForm>) {
    const [result] = await sendForm<[Published | Published[]]>('POST', scoped('/qstash/publish'), values);
    if (Array.isArray(result))
      return `Published to ${plural(result.filter((each) => !each.deduplicated).length, 'URL')}`;
    go(href(`/deliveries/${result.messageId}`));
    return result.deduplicated ? 'It is a duplicate, so this is the earlier message' : 'Published';
  }
  return (
    <Dialog title="Publish a message" confirm="Publish" wide submit={submit}>
      <p>This is a real message. It is signed, retried and counted like any other.</p>
      <MessageFields />
    </Dialog>
  );
}

const EXAMPLE = { destination: 'https://example.com/hook', headers: { 'Upstash-Delay': '10s' }, body: 'hello' };

export const PublishMessages = () => (
  <BatchDialog path="/qstash/batch" field="items" noun="message" like="/v2/batch" example={EXAMPLE} />
);
