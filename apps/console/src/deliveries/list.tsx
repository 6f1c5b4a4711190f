import type { RequestSummary } from '@sendwell/core/requests/objects';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { EnqueueJob } from '../jobs/enqueue.tsx';
import { DeadMessageActions } from '../qstash/dead-letters.tsx';
import { QSTASH_FILTERS } from '../qstash/filters.ts';
import { PublishMessage, PublishMessages } from '../qstash/publish.tsx';
import { DialogButton } from '../ui/buttons.tsx';
import { FilterBar, useFilters } from '../ui/filter-bar.tsx';
import { sentence } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { PagedTable } from '../ui/table.tsx';
import { BulkActions } from './bulk.tsx';
import { apiFilter, labelsOf, VIEWS } from './filters.ts';
import { NOUNS } from './kinds.ts';
import { DELIVERY_COLUMNS } from './rows.tsx';
import { SendRequest, SendRequests } from './send.tsx';

const FirstRequest = () => (
  <Empty title="Nothing here yet">
    <p>Send a first request with this project's API key:</p>
    <pre>{`curl ${location.origin}/v1/send/https://example.com/hook \\\n  -H "Authorization: Bearer $SENDWELL_API_KEY" -d 'hello'`}</pre>
  </Empty>
);

function NewButtons({ kind }: { kind: string | undefined }) {
  const dialogs = {
    'Send a request…': <SendRequest />,
    'Enqueue a job…': <EnqueueJob />,
    'Publish a message…': <PublishMessage />,
    'Batch…': kind === 'message' ? <PublishMessages /> : <SendRequests />,
  };
  return Object.entries(dialogs).map(([label, dialog]) => (
    <DialogButton key={label} scope="send" dialog={dialog}>
      {label}
    </DialogButton>
  ));
}

function KindSelect({ kind = '' }: { kind?: string }) {
  const { go, refined } = useApp();
  // A filter that only the old kind has would match nothing of the new one.
  const ownFilters = Object.keys(labelsOf(kind || undefined));
  const choose = (next: string) => {
    const dropped = ownFilters.filter((name) => !(name in labelsOf(next || undefined)));
    go(refined({ ...Object.fromEntries(dropped.map((name) => [name, null])), kind: next }));
  };
  return (
    <select aria-label="Kind" value={kind} onChange={({ currentTarget }) => choose(currentTarget.value)}>
      <option value="">All kinds</option>
      {Object.entries(NOUNS).map(([value, noun]) => (
        <option key={value} value={value}>
          {sentence(noun)}s
        </option>
      ))}
    </select>
  );
}

export function DeliveryList() {
  const { scoped, query } = useApp();
  const filter = useFilters();
  const { kind, ...ofAnyKind } = apiFilter(query);
  const isOfQstash = Object.keys(filter).some((name) => name in QSTASH_FILTERS);
  const reading = useRead<Page<RequestSummary>>(
    isOfQstash ? scoped('/qstash/messages', ofAnyKind) : scoped('/deliveries', { ...ofAnyKind, kind }),
  );
  return (
    <>
      <Heading title="Deliveries" about="Everything that was sent or is waiting.">
        <NewButtons kind={kind} />
      </Heading>
      <FilterBar statuses={VIEWS} labels={labelsOf(kind)}>
        <KindSelect kind={kind} />
      </FilterBar>
      <div class="bulk">
        {!isOfQstash && <BulkActions filter={filter} />}
        {kind === 'message' && <DeadMessageActions filter={filter} replays={isOfQstash} />}
      </div>
      <PagedTable reading={reading} columns={DELIVERY_COLUMNS} keyOf={({ id }) => id} empty={<FirstRequest />} />
    </>
  );
}
