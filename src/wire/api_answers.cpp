#include "wire/answer_schema.h"
#include "wire/event_schemas.h"
#include "wire/record_schemas.h"

namespace gangway::wire {

template <>
struct Schema<Token> : Fields<&Token::id, &Token::digest, &Token::user, &Token::name, &Token::scope,
                              &Token::created, &Token::expires, &Token::parent> {};

template <>
struct Schema<AdmittedAll> : Fields<&AdmittedAll::first, &AdmittedAll::fingerprint> {};
template <>
struct Schema<IssuedToken> : Fields<&IssuedToken::secret, &IssuedToken::token, &IssuedToken::url> {};
template <>
struct Schema<Tokens> : Fields<&Tokens::tokens> {};
template <>
struct Schema<CallerInfo>
    : Fields<&CallerInfo::user, &CallerInfo::is_operator, &CallerInfo::is_superuser, &CallerInfo::token> {};
template <>
struct Schema<NodeChange> : Fields<&NodeChange::name, &NodeChange::drained, &NodeChange::down,
                                   &NodeChange::removed, &NodeChange::reason> {};
template <>
struct Schema<PolicyChange> : Fields<&PolicyChange::revision> {};
template <>
struct Schema<Happening> : Fields<&Happening::cursor, &Happening::what> {};
template <>
struct Schema<Happenings> : Fields<&Happenings::events, &Happenings::next, &Happenings::has_gap> {};
template <>
struct Schema<Vitals::Ended> : Fields<&Vitals::Ended::state, &Vitals::Ended::count> {};
template <>
struct Schema<Vitals> : Fields<&Vitals::commits, &Vitals::commit_microseconds, &Vitals::store_is_failing,
                               &Vitals::disk_is_full, &Vitals::ended, &Vitals::overdue_lookups,
                               &Vitals::hook_refusals, &Vitals::hook_failures, &Vitals::hook_trouble> {};

GANGWAY_CODEC(Token);
GANGWAY_CODEC(Answer<AdmittedAll>);
GANGWAY_CODEC(Answer<IssuedToken>);
GANGWAY_CODEC(Answer<Tokens>);
GANGWAY_CODEC(Answer<CallerInfo>);
GANGWAY_CODEC(Answer<Happenings>);
GANGWAY_CODEC(Answer<Vitals>);

}  // namespace gangway::wire
