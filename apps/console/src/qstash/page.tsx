import { Heading } from '../ui/layout.tsx';
import { UrlGroups } from './groups.tsx';
import { QstashQueues } from './queues.tsx';

export const QstashSetup = () => (
  <>
    <Heading
      parent={['Queues', '/flow']}
      title="QStash queues and URL groups"
      about="They serve messages that are published through /v2."
    />
    <div class="stack">
      <QstashQueues />
      <UrlGroups />
    </div>
  </>
);
