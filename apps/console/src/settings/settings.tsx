import { useApp } from '../app/context.ts';
import { UsageCard } from '../projects/usage.tsx';
import { Heading } from '../ui/layout.tsx';
import { CatalogueCard } from './catalogue.tsx';
import { SigningSecrets } from './secrets.tsx';

export function Settings() {
  const { scoped, can } = useApp();
  return (
    <>
      <Heading
        title="Settings"
        about="This project's use of its plan, its signing secrets, and what its jobs may call."
      />
      <UsageCard path={scoped('/usage')} />
      {can('manage') && <SigningSecrets />}
      <CatalogueCard />
    </>
  );
}
