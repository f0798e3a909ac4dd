#pragma once

#include "model/policy.h"
#include "wire/schema.h"

// What commands can add to the policy. It is stored, so a change here is a change of the store's format.
namespace gangway::wire {

template <>
struct Schema<Amount> : Fields<&Amount::resource, &Amount::count, &Amount::is_share> {};
template <>
struct Schema<gangway::Limits> : Fields<&gangway::Limits::running_jobs, &gangway::Limits::waiting_jobs,
                                        &gangway::Limits::unfinished_jobs, &gangway::Limits::at_once,
                                        &gangway::Limits::widest_job, &gangway::Limits::longest_job> {};
template <>
struct Schema<Member> : Fields<&Member::user, &Member::weight, &Member::is_default, &Member::limits> {};
template <>
struct Schema<Account>
    : Fields<&Account::name, &Account::parent, &Account::description, &Account::organization,
             &Account::weight, &Account::members, &Account::coordinators, &Account::guarantee,
             &Account::borrow, &Account::lend, &Account::limits, &Account::each_user, &Account::budget,
             &Account::budget_period, &Account::priority_classes, &Account::default_priority_class,
             &Account::owner> {};
template <>
struct Schema<PriorityClass>
    : Fields<&PriorityClass::name, &PriorityClass::description, &PriorityClass::priority,
             &PriorityClass::users, &PriorityClass::limits, &PriorityClass::each_user,
             &PriorityClass::when_preempted, &PriorityClass::billing_factor, &PriorityClass::owner> {};
template <>
struct Schema<TimeZone::Shift> : Fields<&TimeZone::Shift::from, &TimeZone::Shift::offset> {};
template <>
struct Schema<TimeZone> : Fields<&TimeZone::shifts> {};
template <>
struct Schema<Reservation>
    : Fields<&Reservation::name, &Reservation::start, &Reservation::length, &Reservation::recurrence,
             &Reservation::nodes, &Reservation::node_count, &Reservation::partition, &Reservation::users,
             &Reservation::accounts, &Reservation::is_maintenance, &Reservation::lifts_widest_job,
             &Reservation::owner, &Reservation::last_start, &Reservation::made_by, &Reservation::description,
             &Reservation::days, &Reservation::hours, &Reservation::zone_name, &Reservation::zone,
             &Reservation::barred, &Reservation::submit_hosts> {};
template <>
struct Schema<Additions> : Fields<&Additions::revision, &Additions::accounts, &Additions::priority_classes,
                                  &Additions::reservations> {};

}  // namespace gangway::wire
