apiVersion: v2
name: gangway
description: A batch scheduler that does the work of Kueue, Volcano and YuniKorn, on their own objects
type: application
version: 0.1.0
appVersion: 0.1.0
