import type { Kind } from '@sendwell/core/delivery/model';
import { notFound } from '@sendwell/core/errors';
import { isHidden, type Project } from '@sendwell/core/projects/project';
import { nounOf } from '@sendwell/core/requests/kinds';
import { viewDetail } from '@sendwell/core/requests/objects';
import { type DeliveryRef, findDetail } from '@sendwell/store/deliveries/find';
import type { ApiContext } from '../context.ts';

export const requestRef = (project: Project, id: string): DeliveryRef => ({
  projectId: project.id,
  kind: 'request',
  id,
});

export async function readDetail({ store }: ApiContext, project: Project, id: string, kind: Kind = 'request') {
  const row = await findDetail(store, { ...requestRef(project, id), kind });
  if (!row || isHidden(row, project, store.clock.now())) throw notFound(nounOf(kind));
  return viewDetail(row, store.clock.now());
}
