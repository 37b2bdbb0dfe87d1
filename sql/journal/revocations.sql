-- Statements that take back the rights to write which default privileges gave to other roles: the
-- journal holds SQL that its owner will run. Rights to read stay, since backups need them.
-- $1: the journal's tables, as SQL names
select distinct format(
  'revoke insert, update, delete, truncate, trigger on %s from %s',
  name, case when acl.grantee = 0 then 'public' else acl.grantee::regrole::text end
)
from unnest($1) as name
join pg_class c on c.oid = name::regclass,
  aclexplode(c.relacl) as acl
where acl.grantee <> c.relowner
