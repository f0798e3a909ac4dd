#pragma once

// Between pam_gangway and a keeper, one question to a connection. It is plain text, since the module links
// none of the libraries. Each word is followed by a zero byte.
//
// The question is a verb and a uid. The answer is a verdict, a text for the user, any variables as
// NAME=VALUE, and an empty word.

#include <string_view>

namespace gangway::wire::login {

// Whether the user has a job here.
inline constexpr std::string_view kCheck = "check";
// Make the asking process part of that job.
inline constexpr std::string_view kEnter = "enter";

inline constexpr std::string_view kYes = "yes";
inline constexpr std::string_view kNo = "no";

}  // namespace gangway::wire::login
