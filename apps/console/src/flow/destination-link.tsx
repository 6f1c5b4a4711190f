import { ALERT_ORIGIN } from '@sendwell/core/alerts/alert';
import { type EndpointLabel, nameOfEndpoint } from '@sendwell/core/requests/directory';
import { endpointOfLane } from '@sendwell/store/engine/endpoint-lane';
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
function pageOf(origin: string, endpoint: EndpointLabel | undefined) {
  const endpointId = endpointOfLane(origin);
  if (endpointId)
    return { name: endpoint ? nameOfEndpoint(endpoint) : `Endpoint ${endpointId}`, path: `/endpoints/${endpointId}` };
  if (origin === ALERT_ORIGIN) return { name: 'The alert URL', path: '/alerts' };
  return { name: withoutHttps(origin), path: '/deliveries', filter: filterOfOrigin(origin) };
}

interface Props {
  origin: string;
  /** An endpoint that has been deleted has none. */
  endpoint?: EndpointLabel;
  /** For a list that spans projects. */
  project?: { id: string; name: string };
}

export function DestinationLink({ origin, endpoint, project }: Props) {
  const { name, path, filter } = pageOf(origin, endpoint);
  const owners = [project?.name, endpoint?.tenant].filter(Boolean).join(' · ');
  return (
    <RowLink
      href={useApp().href(path, { ...(project && { project: project.id }), ...filter })}
      detail={owners || undefined}
    >
      {name}
    </RowLink>
  );
}
