gangway_library(store os wire SQLite::SQLite3 OpenSSL::Crypto)
target_link_libraries(store PRIVATE PostgreSQL::PostgreSQL)
