import { ALERT_ORIGIN } from '@sendwell/core/alerts/alert';
import { endpointOfLane } from '@sendwell/endpoints/rules/endpoints/lane';
import { useApp } from '../app/context.ts';
import { withoutHttps } from '../ui/format.ts';
import { RowLink } from '../ui/table.tsx';

/** The filter that finds the deliveries to a destination. */
export function filterOfOrigin(origin: string) {
  const endpoint_id = endpointOfLane(origin);
  if (endpoint_id) return { endpoint_id };
  if (origin === ALERT_ORIGIN) return { kind: 'alert' };
  // A host without a port would match its other ports too, and the endpoints that are there.
  const { hostname, port, protocol } = new URL(origin);
  return { host: `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}` };
}

/** Endpoints and alerts have an internal name in place of an origin, and a page of their own. */
function pageOf(origin: string) {
  const endpointId = endpointOfLane(origin);
  if (endpointId) return { name: `Endpoint ${endpointId}`, path: `/endpoints/${endpointId}` };
  if (origin === ALERT_ORIGIN) return { name: 'The alert URL', path: '/alerts' };
  return { name: withoutHttps(origin), path: '/deliveries', filter: filterOfOrigin(origin) };
}

/** `project` is for a list that spans projects. */
export function DestinationLink({ origin, project }: { origin: string; project?: { id: string; name: string } }) {
  const { name, path, filter } = pageOf(origin);
  return (
    <RowLink href={useApp().href(path, { ...(project && { project: project.id }), ...filter })} detail={project?.name}>
      {name}
    </RowLink>
  );
}
