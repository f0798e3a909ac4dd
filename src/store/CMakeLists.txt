gangway_library(store os wire SQLite::SQLite3 OpenSSL::Crypto)
