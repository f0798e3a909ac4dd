#pragma once

#include <string>

namespace gangway::keeper {

// Removes a directory that a user has filled, and all in it. It follows no link, enters no other file system,
// and takes any depth. It may take long.
void remove_tree(int parent, const std::string& name);

}  // namespace gangway::keeper
