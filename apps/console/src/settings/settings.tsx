import { useApp } from '../app/context.ts';
import { UsageCard } from '../projects/usage.tsx';
import { Heading } from '../ui/layout.tsx';
import { CatalogueCard } from './catalogue.tsx';
import { EventTypesCard } from './event-types.tsx';
import { PortalCard } from './portal.tsx';
import { QstashCard } from './qstash.tsx';
import { SigningSecrets } from './secrets.tsx';

export function Settings() {
  const { scoped, can } = useApp();
  return (
    <>
      <Heading
        title="Settings"
        about="This project's usage, its signing secrets, what its jobs may call, and what its portal shows."
      />
      <UsageCard path={scoped('/usage')} />
      {can('manage') && <SigningSecrets />}
      <QstashCard />
      <CatalogueCard />
      <PortalCard />
      <EventTypesCard />
    </>
  );
}
