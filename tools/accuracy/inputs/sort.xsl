<?xml version="1.0"?>
<!-- SPDX-License-Identifier: GPL-2.0 -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/items">
    <table>
      <xsl:apply-templates select="item"><xsl:sort select="@name"/></xsl:apply-templates>
    </table>
  </xsl:template>
  <xsl:template match="item">
    <tr id="{translate(@name, 'abc', 'ABC')}">
      <xsl:for-each select="tag"><td><xsl:value-of select="concat(., ../@price * 2)"/></td></xsl:for-each>
    </tr>
  </xsl:template>
</xsl:stylesheet>
