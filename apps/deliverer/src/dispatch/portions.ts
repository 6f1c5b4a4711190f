import type { Owner } from './capacity.ts';

/** How much of a fetch's lanes or claims belong to one project, and to each of its tenants. */
interface Tally {
  total: number;
  byTenant: Map<string, number>;
}

function tally(owners: Owner[], amountOf: (index: number) => number): Map<string, Tally> {
  const projects = new Map<string, Tally>();
  owners.forEach(({ project_id, tenant }, index) => {
    const project = projects.get(project_id) ?? { total: 0, byTenant: new Map<string, number>() };
    projects.set(project_id, project);
    project.total += amountOf(index);
    project.byTenant.set(tenant ?? '', (project.byTenant.get(tenant ?? '') ?? 0) + amountOf(index));
  });
  return projects;
}

/** Each lane's part of a fetch, given their owners. Projects get equal parts, then a project's tenants, then their lanes. */
export function portions(owners: Owner[]): number[] {
  const projects = tally(owners, () => 1);
  return owners.map(({ project_id, tenant }) => {
    const { byTenant } = projects.get(project_id)!;
    return 1 / (projects.size * byTenant.size * byTenant.get(tenant ?? '')!);
  });
}

/** Orders the lanes' claims so that a few do not wait for many: the project with the fewest first, then tenant, then lane. */
export function fewestFirst<Claim>(owners: Owner[], lanes: Claim[][]): Claim[] {
  const projects = tally(owners, (index) => lanes[index]!.length);
  return owners
    .map(({ project_id, tenant }, index) => {
      const { total, byTenant } = projects.get(project_id)!;
      return { ofProject: total, ofTenant: byTenant.get(tenant ?? '')!, claims: lanes[index]! };
    })
    .sort((a, b) => a.ofProject - b.ofProject || a.ofTenant - b.ofTenant || a.claims.length - b.claims.length)
    .flatMap(({ claims }) => claims);
}
